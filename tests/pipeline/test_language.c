/* The parser and the builder: what they accept, and what they say of mistakes. */
#include "pipeline/check.h"
#include "pipeline/compiler.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define HEAD "pipe 1\ninput in(x, y): u8, edge repeat\noutput out(x, y): u8\n"
#define TWO HEAD "f(x, y) = in(x, y)\ng(x, y) = f(x, y)\nout(x, y) = f(x + 1, y) + g(x, y)\n"

static void check_mistake(const char *text, insitu_status status, const char *phrase)
{
    insitu_pipeline *pipeline;
    assert_fails(insitu_pipeline_parse(text, strlen(text), "t.pipe", &pipeline), status, phrase);
    assert_null(pipeline);
}

static void mistakes_get_a_place_and_a_reason(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "t.pipe:1:1: expected the format's version, 'pipe 1', but the text ends"},
        {"pipe 1\n", "2:1: the pipeline has no output"},
        {HEAD, "the output out is never defined"},
        {HEAD "out(x, y) = in(x, y", "4:20: expected ')', but the text ends"},
        {HEAD "out(x, y) = im(x, y)", "4:13: there is no function or input 'im'"},
        {HEAD "out(x, y) = out(x, y)", "define it before it is used"},
        {HEAD "out(x, y) = in(x, z)", "4:19: 'z' is not defined"},
        {HEAD "out(x, y) = in(x)", "4:13: in takes 2 coordinates, not 1"},
        {HEAD "out(x, y) = in", "in needs coordinates"},
        {HEAD "out(x, y) = in(x / 2.0, y)", "a coordinate must be an integer, not f32"},
        {HEAD "out(x, y) = in(x, y) + 300", "4:22: 300 does not fit u8"},
        {HEAD "out(x, y) = in(x, y) * 0.5", "4:1: out gives f32, but the output is u8"},
        {HEAD "out(x) = in(x, 0)", "out has 1 dimensions as a function, but 2 as an output"},
        {HEAD "out(x, y) = x < y", "out is a comparison"},
        {HEAD "out(x, y) = u8(select(x, 1, 2))", "select needs a comparison"},
        {HEAD "out(x, y) = u8(0 < x < 9)", "< needs numbers"},
        {HEAD "out(x, y) = u8(x & 1.0)", "& needs integers"},
        {HEAD "out(x, y) = u8(f16(x))", "only inputs and outputs can be f16"},
        {HEAD "out(x, y) = sum(in(x, y))", "expected a window"},
        {HEAD "out(x, y) = sum(i = 0..x, in(i, y))", "4:17: a window's ends can depend only on"},
        {HEAD "out(x, y) = sum(i = 2..1, in(i, y))", "the window 2..1 is empty"},
        {HEAD "out(x, y) = in(x, y) in(x, y)", "4:22: expected an operator or the end of the line"},
        {HEAD "out(x, y) = in(x, y) $ 2", "4:22: unexpected character '$'"},
        {HEAD "out(x, y) = \xC3\xA9", "4:13: unexpected byte 0xC3"},
        {HEAD "out(x, y) = u8(1.5f)", "'1.5f' is not a number"},
        {HEAD "out(x, y) = u8(4294967296)", "does not fit in 32 bits"},
        {HEAD "out(x, y) = u8(in.depth)", "expected width, height, channels or count"},
        {HEAD "f(x, x) = 1", "two variables named 'x'"},
        {HEAD "f(a, b, c, d, e) = 1", "4:15: there can be at most 4 dimensions"},
        {HEAD "in(x) = 1", "4:1: 'in' is already defined"},
        {HEAD "let k = 1\nparam k: u8 = 1", "5:7: 'k' is already defined"},
        {HEAD "min(x) = 1", "'min' is built in"},
        {HEAD "input b(x): u7", "4:13: expected a type"},
        {HEAD "input b(x): u8, edge wrap", "expected repeat, mirror or constant"},
        {HEAD "input b(x): u8, edge constant 256", "b is 256, expected a whole number in 0..255"},
        {HEAD "param p: i32 = 5, range 0..3", "4:7: p is 5, expected a whole number in 0..3"},
        {HEAD "output o(x): u8, size(in(0, 0))", "the width of o must be an integer made of"},
        {HEAD "output o(x): u8, size(out.width)", "cannot depend on another output's"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        check_mistake(cases[i][0], INSITU_E_DATA, cases[i][1]);
    check_mistake("pipe 2\n", INSITU_E_UNSUPPORTED,
                  "1:6: the format's version is 2, and this release reads 1");
}

static void wrong_schedules_get_a_place_and_a_reason(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"h.inline()", "8:1: there is no function 'h'"},
        {"out.fuse(x, y)", "8:5: 'fuse' is not a directive"},
        {"out.split(z, a, b, 2)", "8:11: out has no loop 'z'; its loops are x, y"},
        {"out.split(x, a, b)", "an example is split(y, yo, yi, 16)"},
        {"out.split(x, a, y, 2)", "out has a loop 'y' already"},
        {"out.split(x, a, b, 0)", "x cannot be split by 0"},
        {"out.reorder(x, x)", "'x' is named twice"},
        {"out.parallel(y).unroll(y)", "has another kind"},
        {"out.vectorize(y, 8)", "the vectorized loop y of out has the loop x inside it"},
        {"out.inline()", "out is an output"},
        {"f.vectorize(x, 8)", "8:3: f is inlined"},
        {"f.compute_at(out, yo)", "8:19: out has no loop 'yo'"},
        {"g.compute_at(f, y)", "at f, which does not use it"},
        {"f.compute_at(g, y)", "at g, which is inlined"},
        {"g.compute_root()\nf.compute_at(out, y)", "because g uses it outside that loop"},
        {"out.vectorize(x, 8)\nf.compute_at(out, x)", "inside the vectorized loop x"},
        {"out.parallel(x)\nf.compute_at(out, y)", "outside the parallel loop x"},
        {"f.compute_at(out, y).store_at(out, x)",
         "stored in the loop x of out, but not computed in it"},
        {"out.parallel(y)\nf.compute_at(out, x).store_root()", "it must be stored inside it too"},
        {"f.compute_at(out, y).parallel(x)", "must be computed at root to have parallel loops"},
        {"out.gpu_threads(x)", "in no block loop"},
        {"out.gpu_blocks(x).gpu_threads(y)", "outside its block loops"},
        {"out.gpu_blocks(y).parallel(x)", "both parallel and block loops"},
        {"out.gpu_tile(x, y, a, b, 8, 8)\nf.compute_at(out, b)", "between the thread loops"},
        {"out.gpu_tile(x, a, 8)\nf.compute_at(out, a).gpu_threads(x)", "by a single thread"},
        {"schedule gpu", "there is a gpu schedule already"},
        {"schedule cpu\nout.gpu_blocks(y)", "gpu_blocks belongs in the gpu schedule"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char text[512];
        snprintf(text, sizeof text, TWO "schedule gpu\n%s", cases[i][0]);
        check_mistake(text, INSITU_E_DATA, cases[i][1]);
    }
    check_mistake(TWO "f.compute_root()", INSITU_E_DATA, "7:1: a line 'schedule cpu' or");
}

static void line_endings_marks_and_tabs_do_not_matter(void **state)
{
    (void)state;
    insitu_pipeline *plain = parse_text(HEAD "out(x, y) = in(x - 0x10, y) / 2\n");
    insitu_pipeline *other = parse_text(
        "\xEF\xBB\xBF# caf\xC3\xA9\r\npipe\t1\r\n\r\ninput in(x,y):u8,edge repeat # why\r\n"
        "output out(x, y): u8\rout(x, y) =\r\n\tin(x - 16, y)\r\n\t/ 2");
    insitu_pipeline *different = parse_text(HEAD "out(x, y) = in(x - 16, y) / 3\n");
    assert_memory_equal(insitu_pipeline_digest(plain), insitu_pipeline_digest(other),
                        INSITU_PIPELINE_DIGEST_SIZE);
    assert_memory_not_equal(insitu_pipeline_digest(plain), insitu_pipeline_digest(different),
                            INSITU_PIPELINE_DIGEST_SIZE);
    insitu_pipeline_destroy(plain);
    insitu_pipeline_destroy(other);
    insitu_pipeline_destroy(different);
    check_mistake("\xEF\xBB\xBFpipe 1\r\n\r\n\t?", INSITU_E_DATA, "t.pipe:3:2: ");
}

/* In `piece`, @ stands for its number and $ for the next. */
static char *repeat(const char *start, const char *piece, int count, const char *end)
{
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    fputs(start, stream);
    for (int i = 0; i < count; i++)
        for (const char *at = piece; *at; at++)
            *at == '$' || *at == '@' ? fprintf(stream, "%d", i + (*at == '$')) : fputc(*at, stream);
    fputs(end, stream);
    fclose(stream);
    return text;
}

static void check_limit(const char *start, const char *piece, int count, const char *phrase)
{
    char *text = repeat(start, piece, count, "");
    check_mistake(text, INSITU_E_LIMIT, phrase);
    free(text);
}

static void limits_are_enforced(void **state)
{
    (void)state;
    check_limit(HEAD "f(x) = ", "(", 100000, "nest at most 200 deep");
    check_limit(HEAD "f(x) = ", "-", 100000, "nest at most 200 deep");
    check_limit(HEAD "f(x) = sum(", "i = 0..1, ", 10000, "nest at most 200 deep");
    check_limit(HEAD "f(x) = x", " + x", 100000, "chains more than 2000 operations");
    check_limit(HEAD, "g$(x) = x\n", 257, "at most 256 functions");
    check_limit(HEAD, "input a$(x): u8\n", 8, "at most 8 inputs");
    check_limit(HEAD, "param p$: u8 = 0\n", 65, "at most 64 parameters");
    check_limit(HEAD, "n", 64, "at most 63 characters");
    check_limit(HEAD, " ", INSITU_PIPELINE_MAX_TEXT, "over the limit of 1048576 bytes");
    check_limit(TWO "schedule cpu\nout", ".split(x, x, x$, 1)", 15, "at most 16 loops");
}

static void inlining_without_end_is_refused_but_can_be_scheduled(void **state)
{
    (void)state;
    char *text =
        repeat(HEAD "g0(x, y) = in(x, y)\n", "g$(x, y) = g@(x / 2 + 1, y) ^ g@(x / 3, y + 1)\n", 30,
               "out(x, y) = g30(x, y)\nschedule cpu");
    insitu_pipeline *pipeline = parse_text(text);
    raster images[2] = {RASTER(INSITU_U8, 3, 2, 1, INTERLEAVED)};
    make_outputs(pipeline, images, INTERLEAVED, NULL);
    assert_fails(run_checked(pipeline, images, NULL), INSITU_E_LIMIT, "too large");
    assert_ok(run_checked(pipeline, images, INSITU_PIPELINE(.schedule = INSITU_SCHEDULE_AUTO)));
    raster_free(&images[0]);
    raster_free(&images[1]);
    insitu_pipeline_destroy(pipeline);
    free(text);
}

static char *listing_of(const char *text)
{
    insitu_pipeline *pipeline = parse_text(text);
    const insitu_pipe_array array = {{64, 8, 1, 1}, {1, 64, 1, 512}, INSITU_U8, 16};
    const insitu_pipe_array item[] = {array, array};
    const insitu_pipe_target target = {0};
    insitu_pipe_variant variant;
    insitu_program *program;
    assert_ok(
        insitu_pipe_variant_init(&variant, pipeline, &target, &(insitu_pipe_settings){0}, item));
    assert_ok(insitu_pipe_lower(pipeline, &target, &variant, &program));
    insitu_pipeline_destroy(pipeline);
    char *listing = insitu_program_print(program);
    insitu_program_free(program);
    return listing;
}

static void names_never_reach_the_lowered_code(void **state)
{
    (void)state;
    char *plain = listing_of(HEAD "f(x, y) = in(x, y) / 3\nout(x, y) = f(x + 1, y)");
    char *awkward =
        listing_of("pipe 1\ninput goto(int, for): u8, edge repeat\noutput main(a, b): u8\n"
                   "__asm__(if, xo) = goto(if, xo) / 3\nmain(yo, yi) = __asm__(yo + 1, yi)");
    assert_non_null(strstr(plain, "store"));
    assert_string_equal(plain, awkward);
    free(plain);
    free(awkward);
}

static void a_damaged_file_is_refused_or_runs(void **state)
{
    (void)state;
    static const char whole[] =
        TWO "param n: i32 = 1, range 0..3\nh(x) = sum(i = -n..n, exp(x * 0.5e1))\n"
            "schedule cpu\nout.tile(x, y, a, b, 4, 2).parallel(y)\nf.compute_at(out, "
            "b).store_at(out, x)";
    uint64_t seed = 5;
    int accepted = 0;
    for (int round = 0; round < 3000; round++) {
        size_t size = round % 4 ? sizeof whole - 1 : 1 + test_random(&seed) % (sizeof whole - 1);
        char *text = memcpy(malloc(size), whole, size);
        text[test_random(&seed) % size] = whole[test_random(&seed) % sizeof whole];
        insitu_pipeline *pipeline;
        if (insitu_pipeline_parse(text, size, NULL, &pipeline) == INSITU_OK) {
            raster images[2] = {RASTER(INSITU_U8, 9, 3, 1, INTERLEAVED)};
            make_outputs(pipeline, images, INTERLEAVED, NULL);
            assert_int_not_equal(run_checked(pipeline, images, NULL), INSITU_E_DATA);
            raster_free(&images[0]);
            raster_free(&images[1]);
            accepted++;
        }
        insitu_pipeline_destroy(pipeline);
        free(text);
    }
    assert_true(accepted > 100);
}

#define APPLY(name, ...)                                                                           \
    insitu_expr_apply(builder, name, (const insitu_expr[]){__VA_ARGS__},                           \
                      sizeof((const insitu_expr[]){__VA_ARGS__}) / sizeof(insitu_expr))

static void the_builder_makes_what_the_text_does(void **state)
{
    (void)state;
    insitu_builder *builder;
    assert_ok(insitu_builder_create(&builder));
    insitu_builder_input(builder, "in", INSITU_U8, 2, INSITU_EDGE_CONSTANT, 7);
    insitu_builder_param(builder, "reach", INSITU_I32, 2, (const double[]){0, 5});
    insitu_expr x = insitu_expr_variable(builder, 0);
    insitu_expr y = insitu_expr_variable(builder, 1);
    insitu_expr i = insitu_expr_window(builder, insitu_expr_int(builder, 0),
                                       insitu_expr_name(builder, "reach"));
    insitu_expr weighted =
        APPLY("*", APPLY("in", APPLY("+", x, i), y), insitu_expr_float(builder, 0.25F));
    insitu_type type;
    assert_ok(insitu_expr_type(builder, weighted, &type));
    assert_int_equal(type, INSITU_F32);
    const insitu_expr sizes[] = {insitu_expr_name(builder, "in.width"),
                                 insitu_expr_int(builder, 3)};
    insitu_builder_define(builder, "out", (const char *[]){"x", "y"}, 2, APPLY("sum", i, weighted));
    insitu_builder_output(builder, "out", INSITU_F16, 2, sizes);
    insitu_builder_schedule(builder, INSITU_SCHEDULE_FOR_CPU, "out.parallel(y).vectorize(x, 8)");
    insitu_pipeline *built, *again;
    assert_ok(insitu_builder_finish(builder, &built));
    assert_fails(insitu_builder_finish(builder, &again), INSITU_E_STATE, "already");
    insitu_builder_destroy(builder);

    insitu_pipeline *parsed = parse_text(
        "pipe 1\ninput in(x, y): u8, edge constant 7\noutput out(x, y): f16, size(in.width, 3)\n"
        "param reach: i32 = 2, range 0..5\nout(x, y) = sum(i = 0..reach, in(x + i, y) * 0.25)");
    raster images[3] = {RASTER(INSITU_U8, 21, 2, 1, INTERLEAVED)};
    images[1] = filtered(built, images, INTERLEAVED, NULL);
    images[2] = filtered(parsed, images, INTERLEAVED, NULL);
    assert_int_equal(images[1].size, 21 * 3 * 2);
    assert_memory_equal(images[1].bytes, images[2].bytes, images[1].size);

    insitu_port_info port = {sizeof port};
    assert_ok(insitu_pipeline_port(built, INSITU_PORT_PARAM, 0, &port));
    assert_string_equal(port.name, "reach");
    assert_true(port.type == INSITU_I32 && port.value == 2 && port.min == 0 && port.max == 5);
    assert_fails(insitu_pipeline_port(built, INSITU_PORT_INPUT, 1, &port), INSITU_E_ARGUMENT,
                 "index is 1");
    for (int k = 0; k < 3; k++)
        raster_free(&images[k]);
    insitu_pipeline_destroy(built);
    insitu_pipeline_destroy(parsed);
}

static void check_builder_failed(insitu_builder **builder, const char *phrase)
{
    insitu_pipeline *pipeline;
    assert_int_equal(insitu_expr_int(*builder, 1), 0);
    assert_fails(insitu_builder_finish(*builder, &pipeline), INSITU_E_ARGUMENT, phrase);
    insitu_builder_destroy(*builder);
    assert_ok(insitu_builder_create(builder));
}

static void the_builder_keeps_its_first_failure(void **state)
{
    (void)state;
    const char *const variables[] = {"x"};
    insitu_builder *builder;
    assert_ok(insitu_builder_create(&builder));
    insitu_builder_input(builder, "a; b", INSITU_U8, 2, INSITU_EDGE_NONE, 0);
    check_builder_failed(&builder, "'a; b' is not a name");
    insitu_builder_define(builder, "f", variables, 1, 99);
    check_builder_failed(&builder, "99 is not an expression");
    insitu_builder_define(builder, "f", variables, 1, insitu_expr_variable(builder, 1));
    check_builder_failed(&builder, "more variables than the 1");
    insitu_expr one = insitu_expr_int(builder, 1);
    insitu_builder_define(builder, "f", variables, 1, insitu_expr_window(builder, one, one));
    check_builder_failed(&builder, "outside its sum");
    insitu_expr_apply(builder, "min", &one, 0);
    check_builder_failed(&builder, "min takes 2 operands, not 0");
    insitu_builder_schedule(builder, INSITU_SCHEDULE_FOR_GPU, "\n f.inline()");
    check_builder_failed(&builder, "schedule:2:2: there is no function 'f'");
    insitu_builder_destroy(builder);
}

static void parameters_and_views_are_checked(void **state)
{
    (void)state;
    insitu_pipeline *pipeline = load_example("resize");
    insitu_view input = *INSITU_VIEW(.width = 100, .height = 50, .channels = 3, .count = 2);
    insitu_view output = *INSITU_VIEW(.height = 7);
    insitu_pipeline_value value = {"scale", 0.001};
    const insitu_pipeline_params *params = INSITU_PIPELINE(.values = &value, .value_count = 1);
    assert_ok(insitu_pipeline_output_shapes(pipeline, &input, &output, 1, params));
    assert_true(output.width == 1 && output.height == 7 && output.channels == 3 &&
                output.count == 2);
    value.value = 65;
    assert_fails(insitu_pipeline_output_shapes(pipeline, &input, &output, 1, params),
                 INSITU_E_ARGUMENT, "scale is 65, expected a number in 0.001..64");
    value.name = "size";
    assert_fails(insitu_pipeline_output_shapes(pipeline, &input, &output, 1, params),
                 INSITU_E_ARGUMENT, "no parameter 'size'");
    input.type = INSITU_U16;
    assert_fails(insitu_pipeline_output_shapes(pipeline, &input, &output, 1, NULL),
                 INSITU_E_ARGUMENT, "in is declared as u8, but its samples are u16");
    insitu_pipeline_destroy(pipeline);
    assert_fails(insitu_pipeline_load("/no/such.pipe", &pipeline), INSITU_E_IO, "/no/such.pipe");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mistakes_get_a_place_and_a_reason),
        cmocka_unit_test(wrong_schedules_get_a_place_and_a_reason),
        cmocka_unit_test(line_endings_marks_and_tabs_do_not_matter),
        cmocka_unit_test(limits_are_enforced),
        cmocka_unit_test(inlining_without_end_is_refused_but_can_be_scheduled),
        cmocka_unit_test(names_never_reach_the_lowered_code),
        cmocka_unit_test(a_damaged_file_is_refused_or_runs),
        cmocka_unit_test(the_builder_makes_what_the_text_does),
        cmocka_unit_test(the_builder_keeps_its_first_failure),
        cmocka_unit_test(parameters_and_views_are_checked),
    };
    test_device = test_open_device(NULL);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    insitu_device_close(test_device);
    return failures > 0;
}
