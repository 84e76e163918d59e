/* A VECTOR loop's loads and stores: dense, interleaved, or at computed places. */
#include "pipeline/cpu/c.h"

#define PRINT(...) insitu_code_print(writer->out, __VA_ARGS__)

/* The widest stride, in samples, that is done with whole vectors and shuffles. */
#define MOST_INTERLEAVED 4
#define MOST_LANES 64

uint32_t insitu_c_index_of(const insitu_c_writer *writer, const insitu_ir *access)
{
    uint32_t index = access->b;
    for (;;) {
        const insitu_ir *cast = &writer->code[index];
        if (cast->op != INSITU_IR_CAST || writer->code[cast->a].op == INSITU_IR_VARIABLE)
            return index;
        const insitu_ir_type from = writer->code[cast->a].type;
        const bool keeps_value = !insitu_ir_signed(from) || insitu_ir_signed(cast->type);
        if (insitu_ir_bytes(from) >= insitu_ir_bytes(cast->type) || !keeps_value)
            return index;
        index = cast->a;
    }
}

/* The stride in samples, or zero if the access is not one of those. */
static uint32_t small_stride(const insitu_c_writer *writer, const insitu_ir *access)
{
    const int32_t size = (int32_t)insitu_ir_bytes(access->stored);
    bool small = access->b == writer->loop && access->scale > 0 && access->scale % size == 0 &&
                 access->scale / size <= MOST_INTERLEAVED;
    return small ? (uint32_t)(access->scale / size) : 0;
}

static bool same_row(const insitu_ir *one, const insitu_ir *other)
{
    return one->op == other->op && one->buffer == other->buffer && one->a == other->a &&
           one->b == other->b && one->scale == other->scale && one->stored == other->stored;
}

/* The address of lane 0 of an access that follows the loop. Those in one row count from the same
 * pointer, so that they share a register. */
static insitu_snippet first_lane(insitu_c_writer *writer, const insitu_ir *access)
{
    const insitu_ir *anchor = &writer->code[writer->loop + 1];
    while (!same_row(anchor, access))
        anchor++;
    const insitu_snippet first = insitu_snippet_of("v%u", writer->code[writer->loop].a);
    PRINT("char *p%u = b%u + %s + i * %d + (%" PRId64 ");\n", writer->temporaries, access->buffer,
          insitu_c_offset(writer, anchor, first.text).text, access->scale, access->k - anchor->k);
    return insitu_snippet_of("p%u", writer->temporaries++);
}

/* Lane l of the result is lane lane_of[l] of source source_of[l]. */
static insitu_snippet shuffle(insitu_c_writer *writer, insitu_ir_type type,
                              const insitu_snippet *sources, uint32_t count,
                              const uint32_t *source_of, const uint32_t *lane_of)
{
    const insitu_snippet indices =
        insitu_c_vector_type(writer, insitu_ir_integer(insitu_ir_bytes(type), false));
    insitu_snippet result = sources[0];
    for (uint32_t next = 1; next < count; next++) {
        const insitu_snippet name = insitu_c_temporary(writer, type);
        PRINT("SHUFFLE(%s, %s, %s", indices.text, result.text, sources[next].text);
        for (uint32_t l = 0; l < writer->lanes; l++)
            PRINT(", %u", source_of[l] == next             ? writer->lanes + lane_of[l]
                          : next == 1 && source_of[l] == 0 ? lane_of[l]
                                                           : l);
        PRINT(");\n");
        result = name;
    }
    return result;
}

static insitu_snippet load_strided(insitu_c_writer *writer, const insitu_ir *load, uint32_t stride)
{
    const uint32_t lanes = writer->lanes, size = insitu_ir_bytes(load->stored);
    const insitu_snippet start = first_lane(writer, load);
    insitu_snippet sources[MOST_INTERLEAVED];
    uint32_t firsts[MOST_INTERLEAVED] = {0}, source_of[MOST_LANES] = {0}, lane_of[MOST_LANES] = {0};
    for (uint32_t i = 0; i < stride; i++) {
        /* The last vector ends with the last sample that is wanted. */
        firsts[i] = i + 1 < stride ? i * lanes : (lanes - 1) * (stride - 1);
        sources[i] = insitu_c_temporary(writer, load->stored);
        PRINT("*(%s *)(%s + %u);\n", insitu_c_vector_type(writer, load->stored).text, start.text,
              firsts[i] * size);
    }
    for (uint32_t l = 0; l < lanes; l++) {
        source_of[l] = l * stride / lanes;
        lane_of[l] = l * stride - firsts[source_of[l]];
    }
    return shuffle(writer, load->stored, sources, stride, source_of, lane_of);
}

/* Begins a loop over the lanes, and returns the place of lane l. */
static insitu_snippet each_lane(insitu_c_writer *writer, const insitu_ir *access)
{
    insitu_snippet index = insitu_snippet_of("v%u", access->b);
    if (access->b == writer->loop) {
        index = insitu_snippet_of("(i32)(v%u + i + l)", writer->code[writer->loop].a);
    } else if (access->b != INSITU_IR_NONE && writer->varying[access->b]) {
        index = insitu_snippet_of("(i32)w%u[l]", insitu_c_index_of(writer, access));
    }
    PRINT("_Pragma(\"GCC unroll 1\") for (int l = 0; l < %u; l++) ", writer->lanes);
    return insitu_snippet_of("*(%s_ *)(b%u + %s)", insitu_c_types[access->stored], access->buffer,
                             insitu_c_offset(writer, access, index.text).text);
}

static bool may_overread(const insitu_c_writer *writer, const insitu_ir *load)
{
    return writer->program->buffers[load->buffer].space > INSITU_IR_OUTPUT;
}

/* Fetches 32 bits for each of `count` indices, with the sample in the low ones. */
static insitu_snippet gather_words(insitu_c_writer *writer, const insitu_ir *load,
                                   const char *indices, uint32_t count)
{
    const insitu_ir *index = &writer->code[load->b];
    const bool has_a = load->a != INSITU_IR_NONE;
    const bool wide_a = has_a && writer->code[load->a].type == INSITU_IR_I64;
    const bool aligns = insitu_ir_bytes(load->stored) == 1 && !may_overread(writer, load);
    /* The instruction scales and adds in 64 bits, which is right only if nothing would wrap. */
    const bool direct = (!has_a || wide_a) && !aligns &&
                        (load->scale == 1 || load->scale == 2 || load->scale == 4) &&
                        index->low * load->scale + load->k >= INT32_MIN &&
                        index->high * load->scale + load->k <= INT32_MAX;
    const uint32_t name = writer->temporaries++;
    PRINT("u32x%u t%u = {0}; { i32x%u at = %s; const char *base = b%u", count, name, count, indices,
          load->buffer);
    if (wide_a)
        PRINT(" + v%u", load->a);
    if (direct)
        PRINT(" + (%" PRId64 ");\n", load->k);
    else
        PRINT("; at = at * %d + (i32)(%" PRId64 " + %s);\n", load->scale, load->k,
              has_a && !wide_a ? insitu_snippet_of("v%u", load->a).text : "0");
    /* The aligned word around a byte lies in the same page. */
    if (aligns)
        PRINT("at += (i32)((i64)base & 3); base -= (i64)base & 3; i32x%u shift = (at & 3) << 3; "
              "at &= -4;\n",
              count);
    const int scale = direct ? load->scale : 1;
    if (writer->level == INSITU_CPU_AVX512)
        PRINT("u16 all = 0xffff; __asm__ volatile(\"vpgatherdd (%%2,%%3,%d),%%0%%{%%1%%}\" : "
              "\"+&v\"(t%u), \"+Yk\"(all) : \"r\"(base), \"v\"(at) : \"memory\");",
              scale, name);
    else
        PRINT("i32x%u all = ~(i32x%u){0}; __asm__ volatile(\"vpgatherdd %%1,(%%2,%%3,%d),%%0\" : "
              "\"+&x\"(t%u), \"+&x\"(all) : \"r\"(base), \"x\"(at) : \"memory\");",
              count, count, scale, name);
    if (aligns)
        PRINT(" t%u >>= (u32x%u)shift;", name, count);
    PRINT(" }\n");
    return insitu_snippet_of("t%u", name);
}

static insitu_snippet gather(insitu_c_writer *writer, const insitu_ir *load)
{
    const uint32_t index = insitu_c_index_of(writer, load), lanes = writer->lanes;
    const insitu_ir_type type = writer->code[index].type;
    const insitu_snippet indices = insitu_c_vector(writer, index);
    if (4 * lanes <= insitu_c_register_bytes(writer)) {
        insitu_snippet words = gather_words(
            writer, load, insitu_c_convert(writer, indices, type, INSITU_IR_I32).text, lanes);
        return load->stored == INSITU_IR_F32
                   ? insitu_snippet_of("(f32x%u)%s", lanes, words.text)
                   : insitu_c_convert(writer, words, INSITU_IR_U32, load->stored);
    }
    /* Even and odd lanes are the halves of 32-bit ones, so nothing has to cross the register. */
    const bool is_signed = insitu_ir_signed(type);
    const insitu_snippet pairs = insitu_snippet_of(
        "(%c32x%u)%s", is_signed ? 'i' : 'u', lanes / 2,
        insitu_c_convert(writer, indices, type, insitu_ir_integer(2, is_signed)).text);
    const insitu_snippet even =
        gather_words(writer, load,
                     insitu_snippet_of("(i32x%u)(%s %s)", lanes / 2, pairs.text,
                                       is_signed ? "<< 16 >> 16" : "& 0xffff")
                         .text,
                     lanes / 2);
    const insitu_snippet odd = gather_words(
        writer, load, insitu_snippet_of("(i32x%u)(%s >> 16)", lanes / 2, pairs.text).text,
        lanes / 2);
    const insitu_snippet both = insitu_c_temporary(writer, INSITU_IR_U16);
    PRINT("(u16x%u)((%s & 0xffff) | %s << 16);\n", lanes, even.text, odd.text);
    return insitu_c_convert(writer, both, INSITU_IR_U16, load->stored);
}

void insitu_c_vector_load(insitu_c_writer *writer, uint32_t at)
{
    const insitu_ir *load = &writer->code[at];
    const insitu_snippet type = insitu_c_vector_type(writer, load->stored);
    const uint32_t stride = small_stride(writer, load);
    const bool gathers = insitu_c_is_x86(writer) && load->b != writer->loop &&
                         (insitu_ir_bytes(load->stored) != 2 || may_overread(writer, load));
    if (stride != 0 || gathers) {
        const insitu_snippet value =
            stride ? load_strided(writer, load, stride) : gather(writer, load);
        PRINT("%s w%u = %s;\n", type.text, at, value.text);
        return;
    }
    PRINT("%s w%u; { %s lanes[%u]; ", type.text, at, insitu_c_types[load->stored], writer->lanes);
    const insitu_snippet place = each_lane(writer, load);
    PRINT("lanes[l] = %s; w%u = *(%s *)lanes; }\n", place.text, at, type.text);
}

/* Finds the stores that, with the one at `at`, write every sample of a run: `group` lists them by
 * address. They must all be in one block, with no load from their buffer among them. */
static bool find_group(const insitu_c_writer *writer, uint32_t at, uint32_t stride, uint32_t *group)
{
    const insitu_ir *first = &writer->code[at];
    const int64_t size = insitu_ir_bytes(first->stored);
    uint32_t found[MOST_INTERLEAVED] = {at}, count = 1;
    int64_t lowest = first->k;
    for (uint32_t next = at + 1; count < stride; next++) {
        const insitu_ir *each = &writer->code[next];
        if (each->op == INSITU_IR_END || each->op == INSITU_IR_ASSIGN ||
            each->op == INSITU_IR_LOOP ||
            (each->op == INSITU_IR_LOAD && each->buffer == first->buffer))
            return false;
        if (same_row(first, each) && (writer->leaders[next] == 0 || writer->leaders[next] == at)) {
            found[count++] = next;
            lowest = each->k < lowest ? each->k : lowest;
        }
    }
    for (uint32_t place = 0; place < stride; place++) {
        uint32_t i = 0;
        while (i < stride && writer->code[found[i]].k != lowest + place * size)
            i++;
        if (i == stride)
            return false;
        group[place] = found[i];
    }
    return true;
}

static void store_group(insitu_c_writer *writer, const uint32_t *group, uint32_t stride)
{
    const insitu_ir *first = &writer->code[group[0]];
    const uint32_t lanes = writer->lanes;
    const insitu_snippet start = first_lane(writer, first);
    insitu_snippet sources[MOST_INTERLEAVED];
    for (uint32_t i = 0; i < stride; i++)
        sources[i] = insitu_c_vector(writer, writer->code[group[i]].c);
    for (uint32_t i = 0; i < stride; i++) {
        uint32_t source_of[MOST_LANES] = {0}, lane_of[MOST_LANES] = {0};
        for (uint32_t l = 0; l < lanes; l++) {
            source_of[l] = (i * lanes + l) % stride;
            lane_of[l] = (i * lanes + l) / stride;
        }
        const insitu_snippet value =
            shuffle(writer, first->stored, sources, stride, source_of, lane_of);
        PRINT("*(%s *)(%s + %u) = %s;\n", insitu_c_vector_type(writer, first->stored).text,
              start.text, i * lanes * insitu_ir_bytes(first->stored), value.text);
    }
}

/* A group goes out at its last store, when all its values exist. */
void insitu_c_vector_store(insitu_c_writer *writer, uint32_t at)
{
    const insitu_ir *store = &writer->code[at];
    const uint32_t stride = small_stride(writer, store);
    uint32_t group[MOST_INTERLEAVED] = {0};
    if (writer->leaders[at] == 0 && stride != 0 && find_group(writer, at, stride, group))
        for (uint32_t i = 0; i < stride; i++)
            writer->leaders[group[i]] = at;
    if (writer->leaders[at] == 0) {
        const insitu_snippet value = insitu_c_vector(writer, store->c);
        const insitu_snippet place = each_lane(writer, store);
        PRINT("%s = %s[l];\n", place.text, value.text);
        return;
    }
    find_group(writer, writer->leaders[at], stride, group);
    for (uint32_t i = 0; i < stride; i++)
        if (group[i] > at)
            return;
    store_group(writer, group, stride);
}
