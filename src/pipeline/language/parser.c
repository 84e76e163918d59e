/* Reads .pipe files. docs/pipelines.md has the grammar. */
#include "pipeline/language/declare.h"
#include "runtime/error.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FORMAT_VERSION 1
#define MOST_OPERANDS 32
#define MOST_LETS 1024

typedef struct binding {
    const char *name;
    expr value;
} binding;

typedef struct parser {
    const char *text;
    size_t size;
    insitu_lexer lexer;
    insitu_pipeline *pipeline;
    insitu_schedule *schedule;
    INSITU_ARRAY(binding) scope; /* lets, then variables, the innermost last */
    int depth;
} parser;

static expr read_expression(parser *reading, int loosest);

static expr look_up(const parser *reading, const char *name)
{
    for (size_t i = reading->scope.count; i-- > 0;)
        if (!strcmp(reading->scope.items[i].name, name))
            return reading->scope.items[i].value;
    return NULL;
}

static void bind_name(parser *reading, const char *name, expr value)
{
    INSITU_PUSH(reading->lexer.arena, reading->scope) = (binding){name, value};
}

static expr apply(parser *reading, const insitu_token *name, const expr *operands, size_t count)
{
    reading->lexer.place = *name;
    return insitu_typed_apply(reading->pipeline, name->text, operands, count);
}

static void go_deeper(parser *reading)
{
    reading->lexer.place = reading->lexer.token;
    if (++reading->depth > INSITU_PIPELINE_MAX_NESTING)
        INSITU_STOP(reading->lexer.arena, INSITU_E_LIMIT,
                    "expressions can nest at most %d deep, the limit", INSITU_PIPELINE_MAX_NESTING);
}

/* After "sum(": windows, the outermost first, then what to reduce. */
static expr read_reduction(parser *reading, const insitu_token *name)
{
    insitu_lexer *lexer = &reading->lexer;
    if (!insitu_token_is(&lexer->ahead, "="))
        insitu_lexer_refuse(lexer, "a window, such as i = -1..1");
    go_deeper(reading);
    insitu_token variable = insitu_lexer_name(lexer, "a variable");
    insitu_lexer_expect(lexer, "=");
    expr first = read_expression(reading, 0);
    insitu_lexer_expect(lexer, "..");
    expr last = read_expression(reading, 0);
    insitu_lexer_expect(lexer, ",");
    lexer->place = variable;
    expr operands[2] = {insitu_typed_window(first, last)};
    bind_name(reading, variable.text, operands[0]);
    operands[1] = insitu_token_is(&lexer->ahead, "=") ? read_reduction(reading, name)
                                                      : read_expression(reading, 0);
    reading->scope.count--;
    reading->depth--;
    return apply(reading, name, operands, 2);
}

/* Up to and with the closing bracket. */
static size_t read_operands(parser *reading, expr operands[MOST_OPERANDS])
{
    size_t count = 0;
    do {
        if (count == MOST_OPERANDS)
            INSITU_STOP(reading->lexer.arena, INSITU_E_LIMIT, "a call can have at most %d operands",
                        MOST_OPERANDS);
        operands[count++] = read_expression(reading, 0);
    } while (insitu_lexer_accept(&reading->lexer, ","));
    insitu_lexer_expect(&reading->lexer, ")");
    return count;
}

static expr read_named(parser *reading)
{
    insitu_lexer *lexer = &reading->lexer;
    insitu_token name = insitu_lexer_name(lexer, "a value");
    if (insitu_lexer_accept(lexer, "(")) {
        expr operands[MOST_OPERANDS];
        if (!insitu_typed_is_reduction(name.text))
            return apply(reading, &name, operands, read_operands(reading, operands));
        expr result = read_reduction(reading, &name);
        insitu_lexer_expect(lexer, ")");
        return result;
    }
    const char *size = insitu_lexer_accept(lexer, ".")
                           ? insitu_lexer_name(lexer, "width, height, channels or count").text
                           : NULL;
    expr known = size ? NULL : look_up(reading, name.text);
    lexer->place = name;
    return known ? known : insitu_typed_name(reading->pipeline, name.text, size);
}

static expr read_operand(parser *reading)
{
    insitu_lexer *lexer = &reading->lexer;
    insitu_token token = lexer->token;
    expr result;
    go_deeper(reading);
    if (token.kind == INSITU_TOKEN_INTEGER) {
        result = insitu_typed_literal(reading->pipeline, (int64_t)insitu_lexer_take(lexer).number);
    } else if (token.kind == INSITU_TOKEN_REAL) {
        result =
            insitu_pipe_constant(&reading->pipeline->graph, INSITU_IR_F32,
                                 insitu_pipe_from_float((float)insitu_lexer_take(lexer).number));
    } else if (insitu_lexer_accept(lexer, "(")) {
        result = read_expression(reading, 0);
        insitu_lexer_expect(lexer, ")");
    } else if (insitu_lexer_accept(lexer, "-") || insitu_lexer_accept(lexer, "~") ||
               insitu_lexer_accept(lexer, "!")) {
        result = read_operand(reading);
        result = apply(reading, &token, &result, 1);
    } else {
        result = read_named(reading);
    }
    reading->depth--;
    return result;
}

/* As in Python and Rust, bit operations bind more tightly than comparisons. -1 for no operator. */
static int tightness(const insitu_token *token)
{
    static const char *const levels[][6] = {
        {"||"},       {"&&"},     {"==", "!=", "<", "<=", ">", ">="},
        {"|"},        {"^"},      {"&"},
        {"<<", ">>"}, {"+", "-"}, {"*", "/", "%"},
    };
    for (int level = 0; level < (int)(sizeof levels / sizeof *levels); level++)
        for (int i = 0; i < 6 && levels[level][i]; i++)
            if (insitu_token_is(token, levels[level][i]))
                return level;
    return -1;
}

static expr read_expression(parser *reading, int loosest)
{
    expr operands[2] = {read_operand(reading)};
    for (int level; (level = tightness(&reading->lexer.token)) >= loosest;) {
        insitu_token symbol = insitu_lexer_take(&reading->lexer);
        operands[1] = read_expression(reading, level + 1);
        operands[0] = apply(reading, &symbol, operands, 2);
    }
    return operands[0];
}

static uint32_t read_variables(insitu_lexer *lexer, const char *variables[4])
{
    uint32_t count = 0;
    insitu_lexer_expect(lexer, "(");
    do {
        insitu_token name = insitu_lexer_name(lexer, "a variable");
        if (count == INSITU_PIPELINE_MAX_DIMENSIONS)
            INSITU_MISTAKE(lexer->arena, "there can be at most %d dimensions",
                           INSITU_PIPELINE_MAX_DIMENSIONS);
        variables[count++] = name.text;
    } while (insitu_lexer_accept(lexer, ","));
    insitu_lexer_expect(lexer, ")");
    return count;
}

static insitu_token read_new_name(parser *reading, const char *wanted)
{
    insitu_token name = insitu_lexer_name(&reading->lexer, wanted);
    if (look_up(reading, name.text))
        INSITU_MISTAKE(reading->lexer.arena, "'%s' is already defined", name.text);
    return name;
}

/* name(x, y): type, or for a parameter, name: type */
static insitu_port read_port(parser *reading, insitu_token *name, bool has_variables)
{
    insitu_lexer *lexer = &reading->lexer;
    const char *variables[4];
    *name = read_new_name(reading, "a name");
    insitu_port port = {name->text};
    port.dimensions = has_variables ? read_variables(lexer, variables) : 0;
    insitu_lexer_expect(lexer, ":");
    int type = insitu_typed_find_type(lexer->token.text);
    if (type < 0)
        insitu_lexer_refuse(lexer, "a type (u8, i8, u16, i16, u32, i32, f16, bf16 or f32)");
    insitu_lexer_take(lexer);
    port.type = (insitu_type)type;
    return port;
}

static bool has_option(insitu_lexer *lexer, const char *option)
{
    if (!insitu_lexer_accept(lexer, ","))
        return false;
    insitu_lexer_expect(lexer, option);
    return true;
}

static void read_input(parser *reading)
{
    insitu_lexer *lexer = &reading->lexer;
    insitu_token name;
    insitu_port port = read_port(reading, &name, true);
    if (has_option(lexer, "edge")) {
        if (insitu_lexer_accept(lexer, "repeat")) {
            port.edge = INSITU_EDGE_REPEAT;
        } else if (insitu_lexer_accept(lexer, "mirror")) {
            port.edge = INSITU_EDGE_MIRROR;
        } else if (insitu_lexer_accept(lexer, "constant")) {
            port.edge = INSITU_EDGE_CONSTANT;
            port.value = insitu_lexer_number(lexer);
        } else {
            insitu_lexer_refuse(lexer, "repeat, mirror or constant");
        }
    }
    lexer->place = name;
    insitu_declare_input(reading->pipeline, port);
}

static void read_output(parser *reading)
{
    insitu_lexer *lexer = &reading->lexer;
    insitu_token name;
    insitu_port port = read_port(reading, &name, true);
    expr sizes[MOST_OPERANDS];
    bool sized = has_option(lexer, "size");
    if (sized) {
        insitu_lexer_expect(lexer, "(");
        if (read_operands(reading, sizes) != port.dimensions)
            INSITU_MISTAKE(lexer->arena, "%s needs a size for each of its %" PRIu32 " dimensions",
                           port.name, port.dimensions);
    }
    lexer->place = name;
    insitu_declare_output(reading->pipeline, port, sized ? sizes : NULL);
}

static void read_param(parser *reading)
{
    insitu_lexer *lexer = &reading->lexer;
    insitu_token name;
    insitu_port port = read_port(reading, &name, false);
    insitu_lexer_expect(lexer, "=");
    port.value = insitu_lexer_number(lexer);
    double range[2];
    bool ranged = has_option(lexer, "range");
    if (ranged) {
        range[0] = insitu_lexer_number(lexer);
        insitu_lexer_expect(lexer, "..");
        range[1] = insitu_lexer_number(lexer);
    }
    lexer->place = name;
    insitu_declare_param(reading->pipeline, port, ranged ? range : NULL);
}

static void read_let(parser *reading)
{
    insitu_token name = read_new_name(reading, "a name");
    if (reading->scope.count == MOST_LETS)
        INSITU_STOP(reading->lexer.arena, INSITU_E_LIMIT, "a pipeline can have at most %d lets",
                    MOST_LETS);
    insitu_declare_check_name(reading->pipeline, name.text);
    insitu_lexer_expect(&reading->lexer, "=");
    bind_name(reading, name.text, read_expression(reading, 0));
}

static void read_schedule_title(parser *reading)
{
    insitu_lexer *lexer = &reading->lexer;
    bool gpu = insitu_lexer_accept(lexer, "gpu");
    if (!gpu && !insitu_lexer_accept(lexer, "cpu"))
        insitu_lexer_refuse(lexer, "cpu or gpu");
    reading->schedule = &reading->pipeline->schedules[gpu];
    if (reading->schedule->given)
        INSITU_MISTAKE(lexer->arena, "there is a %s schedule already", lexer->place.text);
    reading->schedule->given = true;
}

static void read_function(parser *reading)
{
    insitu_lexer *lexer = &reading->lexer;
    const char *variables[4];
    insitu_token name = read_new_name(reading, "a declaration or a function");
    uint32_t dimensions = read_variables(lexer, variables);
    insitu_lexer_expect(lexer, "=");
    for (uint32_t i = 0; i < dimensions; i++)
        bind_name(reading, variables[i], insitu_typed_coordinate(reading->pipeline, i));
    expr body = read_expression(reading, 0);
    reading->scope.count -= dimensions;
    if (!lexer->token.starts_line)
        insitu_lexer_refuse(lexer, "an operator or the end of the line");
    lexer->place = name;
    insitu_declare_function(reading->pipeline, name.text, variables, dimensions, body);
}

static void read_statement(parser *reading)
{
    static const struct {
        const char *word;
        void (*read)(parser *);
    } declarations[] = {{"input", read_input},
                        {"output", read_output},
                        {"param", read_param},
                        {"let", read_let},
                        {"schedule", read_schedule_title}};
    insitu_lexer *lexer = &reading->lexer;
    if (insitu_token_is(&lexer->ahead, ".")) {
        lexer->place = lexer->token;
        if (!reading->schedule)
            INSITU_MISTAKE(lexer->arena, "a line 'schedule cpu' or 'schedule gpu' must come first");
        insitu_schedule_read(lexer, reading->pipeline, reading->schedule);
        return;
    }
    for (size_t i = 0; i < sizeof declarations / sizeof *declarations; i++) {
        if (lexer->ahead.kind == INSITU_TOKEN_NAME &&
            insitu_lexer_accept(lexer, declarations[i].word)) {
            declarations[i].read(reading);
            return;
        }
    }
    read_function(reading);
}

static void read_file(void *context)
{
    parser *reading = context;
    insitu_lexer *lexer = &reading->lexer;
    insitu_lexer_start(lexer, &reading->pipeline->graph.arena, reading->text, reading->size);
    if (!insitu_lexer_accept(lexer, "pipe") || lexer->token.kind != INSITU_TOKEN_INTEGER)
        insitu_lexer_refuse(lexer, "the format's version, 'pipe 1'");
    if (insitu_lexer_take(lexer).number != FORMAT_VERSION)
        INSITU_STOP(lexer->arena, INSITU_E_UNSUPPORTED,
                    "the format's version is %s, and this release reads %d", lexer->place.text,
                    FORMAT_VERSION);
    while (lexer->token.kind != INSITU_TOKEN_END) {
        if (!lexer->token.starts_line)
            insitu_lexer_refuse(lexer, "the end of the line");
        read_statement(reading);
    }
    lexer->place = lexer->token;
    insitu_declare_end(reading->pipeline, lexer);
}

insitu_status insitu_pipeline_parse(const char *text, size_t size, const char *name,
                                    insitu_pipeline **pipeline)
{
    INSITU_REQUIRE(pipeline);
    *pipeline = NULL;
    INSITU_REQUIRE(text);
    parser reading = {text, size, .pipeline = insitu_pipeline_create()};
    if (!reading.pipeline)
        return INSITU_OUT_OF_MEMORY();
    insitu_status status = insitu_arena_run(&reading.pipeline->graph.arena, read_file, &reading);
    if (status == INSITU_OK) {
        *pipeline = reading.pipeline;
        return INSITU_OK;
    }
    insitu_pipeline_destroy(reading.pipeline);
    return insitu_lexer_locate(&reading.lexer, name ? name : "pipeline",
                               status == INSITU_E_ARGUMENT ? INSITU_E_DATA : status);
}

insitu_status insitu_pipeline_load(const char *path, insitu_pipeline **pipeline)
{
    INSITU_REQUIRE(pipeline);
    *pipeline = NULL;
    INSITU_REQUIRE(path);
    FILE *file = fopen(path, "rbe");
    if (!file)
        return INSITU_FAIL(INSITU_E_IO, "%s: %s", path, strerror(errno));
    char *text = malloc(INSITU_PIPELINE_MAX_TEXT + 1);
    size_t size = text ? fread(text, 1, INSITU_PIPELINE_MAX_TEXT + 1, file) : 0;
    insitu_status status = !text ? INSITU_OUT_OF_MEMORY()
                           : ferror(file)
                               ? INSITU_FAIL(INSITU_E_IO, "%s: %s", path, strerror(errno))
                               : insitu_pipeline_parse(text, size, path, pipeline);
    free(text);
    fclose(file);
    return status;
}
