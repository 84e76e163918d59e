/* Image pipelines: an algorithm written once, scheduled for the CPU or a GPU, and compiled when it
 * is first used. Every device and every schedule gives the same bytes. docs/pipelines.md describes
 * the language.
 *
 * A pipeline never changes once made. It belongs to no device, and many threads may use it. */
#ifndef INSITU_PIPELINE_H
#define INSITU_PIPELINE_H

#include <insitu/sequence.h>
#include <insitu/view.h>

#ifdef __cplusplus
extern "C" {
#endif

#define INSITU_PIPELINE_MAX_DIMENSIONS 4
#define INSITU_PIPELINE_MAX_PORTS 8 /* inputs, and as many outputs */
#define INSITU_PIPELINE_MAX_PARAMS 64
#define INSITU_PIPELINE_MAX_FUNCTIONS 256
#define INSITU_PIPELINE_MAX_NAME 63
#define INSITU_PIPELINE_MAX_NESTING 200
#define INSITU_PIPELINE_MAX_TEXT 1048576
#define INSITU_PIPELINE_MAX_COORDINATE 268435456 /* either side of zero */

typedef struct insitu_pipeline insitu_pipeline;

/* Reads the text of a .pipe file. A mistake is INSITU_E_DATA, with a message that begins
 * "NAME:LINE:COLUMN: ". `name` may be NULL. */
INSITU_API insitu_status insitu_pipeline_parse(const char *text, size_t size, const char *name,
                                               insitu_pipeline **pipeline);
INSITU_API insitu_status insitu_pipeline_load(const char *path, insitu_pipeline **pipeline);
INSITU_API void insitu_pipeline_destroy(insitu_pipeline *pipeline);

typedef enum insitu_port_kind {
    INSITU_PORT_INPUT = 0,
    INSITU_PORT_OUTPUT = 1,
    INSITU_PORT_PARAM = 2,
} insitu_port_kind;

typedef struct insitu_port_info {
    uint32_t struct_size;
    uint32_t type;    /* insitu_type */
    const char *name; /* valid as long as the pipeline */
    uint32_t dimensions;
    uint32_t reserved;
    double value; /* a parameter's default, and the ends of its range */
    double min;
    double max;
} insitu_port_info;

/* Ports of one kind are numbered in the order that they were declared. */
INSITU_API size_t insitu_pipeline_port_count(const insitu_pipeline *pipeline,
                                             insitu_port_kind kind);
INSITU_API insitu_status insitu_pipeline_port(const insitu_pipeline *pipeline,
                                              insitu_port_kind kind, size_t index,
                                              insitu_port_info *info);

/* Running */

/* Fixed layout. A value for an integer parameter must be whole. */
typedef struct insitu_pipeline_value {
    const char *name;
    double value;
} insitu_pipeline_value;

typedef enum insitu_schedule_choice {
    INSITU_SCHEDULE_FILE = 0, /* the pipeline's own for this kind of device, if it has one */
    INSITU_SCHEDULE_AUTO = 1,
} insitu_schedule_choice;

typedef struct insitu_pipeline_params {
    uint32_t struct_size;
    uint32_t schedule;                   /* insitu_schedule_choice */
    const insitu_pipeline_value *values; /* parameters not named here keep their defaults */
    uint64_t value_count;
} insitu_pipeline_params;
#define INSITU_PIPELINE(...) INSITU_PARAMS(insitu_pipeline_params, __VA_ARGS__)

/* In every call below `params` may be NULL. `inputs` and `outputs` each hold `count` groups of
 * views, a group having one view for each port, in order. Groups may differ in size and layout.
 * A view's width, height and channels are its port's first three dimensions. The views of a group
 * may all stack the same number of items; but if any port has four dimensions, a view's stack is
 * its fourth. Outputs must overlap neither the inputs nor each other. */

/* Sets the type of each output view, and each of its sizes that is zero to the one that the
 * pipeline declares. The views need their `struct_size`, but no buffer. */
INSITU_API insitu_status insitu_pipeline_output_shapes(const insitu_pipeline *pipeline,
                                                       const insitu_view *inputs,
                                                       insitu_view *outputs, size_t count,
                                                       const insitu_pipeline_params *params);

/* The three forms of sequence.h. An output may have any size: the pipeline is computed over it. A
 * read that can leave an input is INSITU_E_ARGUMENT, and nothing runs. */
INSITU_API insitu_status insitu_record_pipeline(insitu_sequence *sequence,
                                                const insitu_pipeline *pipeline,
                                                const insitu_view *inputs,
                                                const insitu_view *outputs, size_t count,
                                                const insitu_pipeline_params *params);
INSITU_API insitu_status insitu_run_pipeline(insitu_device *device, const insitu_pipeline *pipeline,
                                             const insitu_view *inputs, const insitu_view *outputs,
                                             size_t count, const insitu_pipeline_params *params,
                                             insitu_stream stream);
INSITU_API insitu_status insitu_submit_pipeline(insitu_device *device,
                                                const insitu_pipeline *pipeline,
                                                const insitu_view *inputs,
                                                const insitu_view *outputs, size_t count,
                                                const insitu_pipeline_params *params,
                                                insitu_stream stream, insitu_sequence **pending);

/* Gives a recorded pipeline other values for the runs to come; it keeps its schedule. Call it
 * between runs, or from a before-run hook. Values that change the regions that are computed, as a
 * window's radius can, are INSITU_E_STATE: record again, which compiles nothing. */
INSITU_API insitu_status insitu_sequence_update_pipeline(insitu_sequence *sequence,
                                                         size_t operation,
                                                         const insitu_pipeline *pipeline,
                                                         const insitu_pipeline_params *params);

typedef enum insitu_pipeline_engine {
    INSITU_ENGINE_NATIVE = 1,      /* on the CPU, from the system's C compiler */
    INSITU_ENGINE_INTERPRETER = 2, /* on the CPU, for want of one */
    INSITU_ENGINE_PTX = 4,
    INSITU_ENGINE_SPIRV = 8,
} insitu_pipeline_engine;

typedef struct insitu_pipeline_report {
    uint32_t struct_size;
    uint32_t engines;           /* each insitu_pipeline_engine that a run uses */
    uint32_t variant_count;     /* programs: one for each layout among the items */
    uint32_t compiled_count;    /* those of them that were in no cache */
    uint64_t host_launch_count; /* launches that a GPU's schedule leaves on the CPU */
    uint64_t compile_ns;        /* finding or making the programs */
} insitu_pipeline_report;

/* Says how a recorded pipeline runs. insitu_sequence_report has its launches and copies. */
INSITU_API insitu_status insitu_sequence_pipeline_report(const insitu_sequence *sequence,
                                                         size_t operation,
                                                         insitu_pipeline_report *report);

/* Describes, for people, the loops, regions and memory of one group on `device`. The views need no
 * buffer. Free `*text` with insitu_free. */
INSITU_API insitu_status insitu_pipeline_explain(insitu_device *device,
                                                 const insitu_pipeline *pipeline,
                                                 const insitu_view *inputs,
                                                 const insitu_view *outputs,
                                                 const insitu_pipeline_params *params, char **text);

/* Building without text
 *
 * A builder keeps its first failure: every later call fails in the same way, so it is enough to
 * check insitu_builder_finish. One thread at a time may use a builder. */

typedef struct insitu_builder insitu_builder;

/* An expression of one builder. A call that fails returns 0. */
typedef uint32_t insitu_expr;

INSITU_API insitu_status insitu_builder_create(insitu_builder **builder);
INSITU_API void insitu_builder_destroy(insitu_builder *builder);

/* Makes the pipeline. After that the builder can only be destroyed. */
INSITU_API insitu_status insitu_builder_finish(insitu_builder *builder, insitu_pipeline **pipeline);

/* What a read beyond an input's width or height gives. */
typedef enum insitu_edge {
    INSITU_EDGE_NONE = 0, /* such a read is refused */
    INSITU_EDGE_REPEAT = 1,
    INSITU_EDGE_MIRROR = 2, /* about the edge sample, which is not doubled: c b | a b c */
    INSITU_EDGE_CONSTANT = 3,
} insitu_edge;

/* `outside` is the value for INSITU_EDGE_CONSTANT. */
INSITU_API insitu_status insitu_builder_input(insitu_builder *builder, const char *name,
                                              insitu_type type, uint32_t dimensions,
                                              insitu_edge edge, double outside);

/* `range` is NULL, or the least and the greatest value allowed. */
INSITU_API insitu_status insitu_builder_param(insitu_builder *builder, const char *name,
                                              insitu_type type, double value, const double *range);

/* Defines name(variables...) = body. The variables' names are for schedules and messages. */
INSITU_API insitu_status insitu_builder_define(insitu_builder *builder, const char *name,
                                               const char *const *variables, uint32_t dimensions,
                                               insitu_expr body);

/* Makes the function `name`, defined before or after, an output. `type` is the function's, or f16
 * or bf16 for an f32 one. `sizes` has an expression for each dimension, or is NULL for the first
 * input's sizes. */
INSITU_API insitu_status insitu_builder_output(insitu_builder *builder, const char *name,
                                               insitu_type type, uint32_t dimensions,
                                               const insitu_expr *sizes);

typedef enum insitu_schedule_kind {
    INSITU_SCHEDULE_FOR_CPU = 0,
    INSITU_SCHEDULE_FOR_GPU = 1,
} insitu_schedule_kind;

/* Appends lines of a schedule, as in a file: "blur.split(y, yo, yi, 16).parallel(yo)". */
INSITU_API insitu_status insitu_builder_schedule(insitu_builder *builder, insitu_schedule_kind kind,
                                                 const char *text);

/* An integer literal takes the type of what it meets. */
INSITU_API insitu_expr insitu_expr_int(insitu_builder *builder, int64_t value);
INSITU_API insitu_expr insitu_expr_float(insitu_builder *builder, float value);

/* Coordinate 0..3 of whichever function the expression comes to define. */
INSITU_API insitu_expr insitu_expr_variable(insitu_builder *builder, uint32_t dimension);

/* A parameter, or a size such as "in.width". */
INSITU_API insitu_expr insitu_expr_name(insitu_builder *builder, const char *name);

/* A new variable that runs from `first` to `last`. "sum", "minimum" and "maximum" take it and then
 * the expression to reduce. */
INSITU_API insitu_expr insitu_expr_window(insitu_builder *builder, insitu_expr first,
                                          insitu_expr last);

/* Applies an operator ("+", "<=", "!"), a built-in function ("clamp", "u8", "sat_u8"), an input or
 * a function already defined. */
INSITU_API insitu_expr insitu_expr_apply(insitu_builder *builder, const char *name,
                                         const insitu_expr *operands, size_t count);

/* The type of a number. A comparison has none, which is INSITU_E_ARGUMENT. */
INSITU_API insitu_status insitu_expr_type(insitu_builder *builder, insitu_expr expression,
                                          insitu_type *type);

#ifdef __cplusplus
}
#endif
#endif
