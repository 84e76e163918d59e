/* Running another program, and loading the library that it made. */
#ifndef INSITU_OS_PROGRAM_H
#define INSITU_OS_PROGRAM_H

#include <insitu/core.h>

#include <stdbool.h>

/* Looks for `name` in the absolute folders of PATH, unless it holds a slash. */
bool insitu_program_find(const char *name, char *path, size_t capacity);

/* Stands, among the arguments, for the file that the program is to write. */
extern const char insitu_program_output[];

/* Runs the program at arguments[0], without a shell, with `input` as its standard input, and gives
 * the contents of the file that it wrote. Free `*output` with free. If it fails, the message has
 * the start of what it printed. */
insitu_status insitu_program_run(const char *const *arguments, const char *input, size_t input_size,
                                 void **output, size_t *output_size);

/* Loads a shared library from its bytes. */
insitu_status insitu_library_load(const void *image, size_t size, void **library);
void insitu_library_unload(void *library);

#endif
