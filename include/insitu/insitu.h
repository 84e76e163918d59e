/* The whole API. core.h has the rules that all of it follows. */
#ifndef INSITU_INSITU_H
#define INSITU_INSITU_H

#include <insitu/buffer.h>
#include <insitu/core.h>
#include <insitu/device.h>
#include <insitu/j2k.h>
#include <insitu/jpeg.h>
#include <insitu/mel.h>
#include <insitu/operation.h>
#include <insitu/output.h>
#include <insitu/pipeline.h>
#include <insitu/sequence.h>
#include <insitu/view.h>
#include <insitu/vulkan.h>

#endif
