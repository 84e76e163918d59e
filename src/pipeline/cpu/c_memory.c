/* A VECTOR loop's loads and stores: dense, interleaved, or at computed places. */
#include "pipeline/cpu/c.h"

#include <stdlib.h>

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
          insitu_c_offset(writer, anchor, first.text).text, access->scale,
          access->k - anchor->k + (int64_t)writer->copy * writer->lanes * access->scale);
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
        index = insitu_snippet_of("(i32)(v%u + i + l + %u)", writer->code[writer->loop].a,
                                  writer->copy * writer->lanes);
    } else if (access->b != INSITU_IR_NONE && writer->varying[access->b]) {
        index = insitu_snippet_of("(i32)%s[l]",
                                  insitu_c_vector(writer, insitu_c_index_of(writer, access)).text);
    }
    PRINT("_Pragma(\"GCC unroll 1\") for (int l = 0; l < %u; l++) ", writer->lanes);
    return insitu_snippet_of("*(%s_ *)(b%u + %s)", insitu_c_types[access->stored], access->buffer,
                             insitu_c_offset(writer, access, index.text).text);
}

static bool may_overread(const insitu_c_writer *writer, const insitu_ir *load)
{
    return writer->program->buffers[load->buffer].space > INSITU_IR_OUTPUT;
}

/* Whether the offset can be summed in 64 bits. Offsets of 32 stay within 2^30, so with a small
 * enough b, the rest of the sum cannot have wrapped. */
static bool is_plain(const insitu_c_writer *writer, const insitu_ir *load)
{
    const insitu_ir *index = &writer->code[load->b];
    const int64_t most = (1 << 29) / (llabs(load->scale) + 1);
    return index->low >= -most && index->high <= most;
}

static insitu_snippet plain_base(insitu_c_writer *writer, const insitu_ir *load)
{
    PRINT("char *p%u = b%u + %s;\n", writer->temporaries, load->buffer,
          insitu_c_offset(writer, load, "0").text);
    return insitu_snippet_of("p%u", writer->temporaries++);
}

/* Fetches 32 bits for each of `count` indices, with the sample in the low ones. */
static insitu_snippet gather_words(insitu_c_writer *writer, const insitu_ir *load,
                                   const char *indices, uint32_t count)
{
    const bool has_a = load->a != INSITU_IR_NONE;
    const bool wide_a = has_a && writer->code[load->a].type == INSITU_IR_I64;
    const bool aligns = insitu_ir_bytes(load->stored) == 1 && !may_overread(writer, load);
    const bool direct = !aligns && is_plain(writer, load) &&
                        (load->scale == 1 || load->scale == 2 || load->scale == 4);
    const insitu_snippet base = direct   ? plain_base(writer, load)
                                : wide_a ? insitu_snippet_of("b%u + v%u", load->buffer, load->a)
                                         : insitu_snippet_of("b%u", load->buffer);
    const uint32_t name = writer->temporaries++;
    PRINT("u32x%u t%u = {0}; { i32x%u at = %s; const char *base = %s;\n", count, name, count,
          indices, base.text);
    if (!direct)
        PRINT("at = at * %d + (i32)(%" PRId64 " + %s);\n", load->scale, load->k,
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

/* Indices go through memory, since loading one is cheaper than extracting it. */
static uint32_t spill_indices(insitu_c_writer *writer, const insitu_ir *load)
{
    const uint32_t index = insitu_c_index_of(writer, load), name = writer->temporaries++;
    const insitu_ir_type type = writer->code[index].type;
    PRINT("union { %s all; %s one[%u]; } at%u = {%s}; __asm__(\"\" : \"+m\"(at%u));\n",
          insitu_c_vector_type(writer, type).text, insitu_c_types[type], writer->lanes, name,
          insitu_c_vector(writer, index).text, name);
    return name;
}

/* Where a load's lanes are: a pointer, and unless it follows the loop, its spilled indices. */
typedef struct scattered {
    const insitu_ir *load;
    insitu_snippet base;
    uint32_t indices;
} scattered;

static scattered locate(insitu_c_writer *writer, const insitu_ir *load)
{
    if (load->b == writer->loop)
        return (scattered){load, first_lane(writer, load)};
    const uint32_t indices = spill_indices(writer, load);
    return (scattered){load,
                       is_plain(writer, load) ? plain_base(writer, load)
                                              : insitu_snippet_of("b%u", load->buffer),
                       indices};
}

static insitu_snippet lane_at(const insitu_c_writer *writer, const scattered *from, uint32_t lane,
                              const char *type)
{
    const insitu_ir *load = from->load;
    const insitu_snippet one = insitu_snippet_of("(i32)at%u.one[%u]", from->indices, lane);
    const insitu_snippet offset =
        load->b == writer->loop  ? insitu_snippet_of("%" PRId64, (int64_t)lane * load->scale)
        : is_plain(writer, load) ? insitu_snippet_of("(i64)%s * %d", one.text, load->scale)
                                 : insitu_c_offset(writer, load, one.text);
    return insitu_snippet_of("*(%s *)(%s + %s)", type, from->base.text, offset.text);
}

static insitu_snippet load_singly(insitu_c_writer *writer, const insitu_ir *load)
{
    const scattered from = locate(writer, load);
    const insitu_snippet type = insitu_snippet_of("%s_", insitu_c_types[load->stored]);
    const insitu_snippet result = insitu_c_temporary(writer, load->stored);
    for (uint32_t l = 0; l < writer->lanes; l++)
        PRINT("%s%s", l ? ", " : "{", lane_at(writer, &from, l, type.text).text);
    PRINT("};\n");
    return result;
}

/* The earliest gather of words that the one at `at` lies within 16 bytes of, in the same block and
 * with no store or assignment between; or zero if none other shares them. */
static uint32_t find_neighbour(const insitu_c_writer *writer, uint32_t at)
{
    const insitu_ir *load = &writer->code[at];
    if (insitu_ir_bytes(load->stored) != 4 || load->b == writer->loop ||
        !may_overread(writer, load) || writer->leaders[at] != 0)
        return writer->leaders[at];
    for (uint32_t next = at + 1;
         writer->code[next].op != INSITU_IR_END && writer->code[next].op != INSITU_IR_LOOP;
         next++) {
        const insitu_ir *each = &writer->code[next];
        if ((each->op == INSITU_IR_STORE && each->buffer == load->buffer) ||
            (each->op == INSITU_IR_ASSIGN && (each->a == load->a || each->a == load->b)))
            break;
        const int64_t gap = each->k - load->k;
        if (same_row(load, each) && writer->held[next] && writer->leaders[next] == 0 && gap > 0 &&
            gap < 16 && gap % 4 == 0)
            writer->leaders[next] = writer->leaders[at] = at;
    }
    return writer->leaders[at];
}

static void unpack(insitu_c_writer *writer, const char *to, const char *a, const char *b,
                   const uint32_t *pattern)
{
    PRINT("f32x%u %s = SHUFFLE(u32x%u, %s, %s", writer->lanes, to, writer->lanes, a, b);
    for (uint32_t l = 0; l < writer->lanes; l++)
        PRINT(", %u", l / 4 * 4 + pattern[l % 4] % 4 + pattern[l % 4] / 4 * writer->lanes);
    PRINT(");\n");
}

/* Loads 16 bytes for each lane, as for the channels of a pixel, and begins to transpose them. */
static void load_quads(insitu_c_writer *writer, const insitu_ir *load, const char *name)
{
    static const uint32_t halves[2][4] = {{0, 4, 1, 5}, {2, 6, 3, 7}};
    const scattered from = locate(writer, load);
    insitu_snippet rows[4];
    for (uint32_t row = 0; row < 4; row++) {
        rows[row] = insitu_c_temporary(writer, INSITU_IR_F32);
        const insitu_snippet first = lane_at(writer, &from, row, "f32x4");
        if (writer->lanes == 4)
            PRINT("%s;\n", first.text);
        else
            PRINT("({ f32x%u r; __asm__(\"vmovups %%1,%%x0\" : \"=v\"(r) : \"m\"(%s)); r; });\n",
                  writer->lanes, first.text);
        for (uint32_t quad = 1; quad < writer->lanes / 4; quad++)
            PRINT("__asm__(\"%s $%u,%%1,%%0,%%0\" : \"+v\"(%s) : \"m\"(%s));\n",
                  writer->level == INSITU_CPU_AVX2 ? "vinsertf128" : "vinsertf32x4", quad,
                  rows[row].text, lane_at(writer, &from, 4 * quad + row, "f32x4").text);
    }
    for (uint32_t i = 0; i < 4; i++)
        unpack(writer, insitu_snippet_of("%s_%u", name, i).text, rows[i / 2 * 2].text,
               rows[i / 2 * 2 + 1].text, halves[i % 2]);
}

static insitu_snippet load_from_quads(insitu_c_writer *writer, uint32_t at, uint32_t leader)
{
    static const uint32_t pairs[2][4] = {{0, 1, 4, 5}, {2, 3, 6, 7}};
    const insitu_ir *load = &writer->code[at];
    const insitu_snippet name = insitu_snippet_of("q%u_%u", leader, writer->copy);
    if (at == leader)
        load_quads(writer, load, name.text);
    const uint32_t word = (uint32_t)(load->k - writer->code[leader].k) / 4;
    const insitu_snippet result = insitu_snippet_of("t%u", writer->temporaries++);
    unpack(writer, result.text, insitu_snippet_of("%s_%u", name.text, word / 2).text,
           insitu_snippet_of("%s_%u", name.text, word / 2 + 2).text, pairs[word % 2]);
    return insitu_snippet_of("(%s)%s", insitu_c_vector_type(writer, load->stored).text,
                             result.text);
}

void insitu_c_vector_load(insitu_c_writer *writer, uint32_t at)
{
    const insitu_ir *load = &writer->code[at];
    const uint32_t stride = small_stride(writer, load), leader = find_neighbour(writer, at);
    const bool gathers = insitu_c_is_x86(writer) && load->b != writer->loop &&
                         (insitu_ir_bytes(load->stored) != 2 || may_overread(writer, load));
    const insitu_snippet value = stride != 0   ? load_strided(writer, load, stride)
                                 : leader != 0 ? load_from_quads(writer, at, leader)
                                 : gathers     ? gather(writer, load)
                                               : load_singly(writer, load);
    PRINT("%s %s = %s;\n", insitu_c_vector_type(writer, load->stored).text,
          insitu_c_vector(writer, at).text, value.text);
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
