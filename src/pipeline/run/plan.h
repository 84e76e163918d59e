/* A recorded pipeline. Its items fall into parts, one for each variant, and each part has launches,
 * a table and scratch of its own. */
#ifndef INSITU_PIPELINE_RUN_PLAN_H
#define INSITU_PIPELINE_RUN_PLAN_H

#include "pipeline/run/compiled.h"
#include "pipeline/run/items.h"
#include "runtime/array.h"

/* All of a part that follows from the parameters' values. */
typedef struct insitu_pipe_tables {
    char *contents; /* the records, each kernel's starts, and then the buffers filled ahead */
    uint64_t size;
    uint64_t starts_offset;
    uint64_t ahead_offset;
    uint32_t start_count; /* for each kernel */
    uint32_t *groups;     /* of each kernel, over all items */
    uint64_t *sizes;      /* of each SCRATCH buffer, over all items */
    uint64_t worker_size;
} insitu_pipe_tables;

typedef struct insitu_pipe_part {
    insitu_pipe_compiled *compiled;
    INSITU_ARRAY(uint32_t) members;
    insitu_pipe_tables tables; /* once recorded, `contents` is only the first record */
    insitu_range table;
    size_t first_launch; /* among those of its operation */
} insitu_pipe_part;

typedef struct insitu_pipe_plan {
    insitu_pipe_items items;
    uint32_t view_slots; /* a part's next slot is what was filled ahead, and its scratch follows */
    INSITU_ARRAY(insitu_pipe_part) parts;
    insitu_pipeline_report report;
} insitu_pipe_plan;

/* Free the tables afterwards, whatever the outcome. */
insitu_status insitu_pipe_tables_init(insitu_pipe_tables *tables, const insitu_pipe_plan *plan,
                                      const insitu_pipe_part *part,
                                      const insitu_pipe_settings *settings);
void insitu_pipe_tables_free(insitu_pipe_tables *tables);

static inline uint64_t insitu_pipe_starts_of(const insitu_pipe_tables *tables, uint32_t kernel)
{
    return tables->starts_offset + (uint64_t)kernel * tables->start_count * sizeof(uint32_t);
}

static inline insitu_pipe_constants insitu_pipe_constants_of(const insitu_pipe_compiled *compiled,
                                                             const insitu_pipe_tables *tables,
                                                             uint32_t kernel)
{
    return (insitu_pipe_constants){tables->start_count / 2, kernel, tables->worker_size,
                                   compiled->cpu};
}

/* From a record hook: compiles, plans, and appends the steps. Takes the items from `views`. */
insitu_status insitu_pipe_record(insitu_pipe_plan *plan, insitu_sequence *sequence,
                                 const insitu_pipeline *pipeline, insitu_pipe_views *views,
                                 const insitu_pipe_settings *settings);

/* Names the item in a batch's failure. */
insitu_status insitu_pipe_blame(const insitu_pipe_plan *plan, uint32_t item, insitu_status status);

#endif
