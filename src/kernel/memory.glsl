/* Reaching memory by address. Each access must be aligned to its size. */
#ifndef INSITU_KERNEL_MEMORY_GLSL
#define INSITU_KERNEL_MEMORY_GLSL

/* After ARRAY(name, type, alignment), name(address).at[index] is an element. One array spans less
 * than 2 GiB: go further by adding to the address. No launch writes a CONST_ARRAY that it reads. */
#define ARRAY(name, type, alignment) \
    layout(buffer_reference, std430, buffer_reference_align = alignment) buffer name { type at[]; }
#define CONST_ARRAY(name, type, alignment) \
    layout(buffer_reference, std430, buffer_reference_align = alignment) \
    restrict readonly buffer name { type at[]; }

ARRAY(u32_array, u32, 4);
ARRAY(i32_array, i32, 4);
ARRAY(f32_array, f32, 4);
ARRAY(u64_array, u64, 8);
ARRAY(uvec2_array, uvec2, 8);
ARRAY(uvec4_array, uvec4, 16);
CONST_ARRAY(const_u32_array, u32, 4);
CONST_ARRAY(const_i32_array, i32, 4);
CONST_ARRAY(const_f32_array, f32, 4);
CONST_ARRAY(const_u64_array, u64, 8);
CONST_ARRAY(const_uvec2_array, uvec2, 8);
CONST_ARRAY(const_uvec4_array, uvec4, 16);

/* read_ is for memory that this launch does not write, and load_ for any. */
#define read_u32(address) (const_u32_array(address).at[0])
#define read_f32(address) (const_f32_array(address).at[0])
#define read_u64(address) (const_u64_array(address).at[0])
#define read_uvec2(address) (const_uvec2_array(address).at[0])
#define read_uvec4(address) (const_uvec4_array(address).at[0])
#define load_u32(address) (u32_array(address).at[0])
#define load_f32(address) (f32_array(address).at[0])
#define load_u64(address) (u64_array(address).at[0])
#define load_uvec2(address) (uvec2_array(address).at[0])
#define load_uvec4(address) (uvec4_array(address).at[0])
#define store_u32(address, value) (u32_array(address).at[0] = (value))
#define store_f32(address, value) (f32_array(address).at[0] = (value))
#define store_u64(address, value) (u64_array(address).at[0] = (value))
#define store_uvec2(address, value) (uvec2_array(address).at[0] = (value))
#define store_uvec4(address, value) (uvec4_array(address).at[0] = (value))

#if INSITU_PLAIN

#define WORD_AROUND(address) ((address) & ~3UL)
#define BIT_IN_WORD(address) (8U * (U32(address) & 3U))

u32 read_u8(u64 address) { return read_u32(WORD_AROUND(address)) >> BIT_IN_WORD(address) & 0xFFU; }
u32 read_u16(u64 address) { return read_u32(WORD_AROUND(address)) >> BIT_IN_WORD(address) & 0xFFFFU; }
u32 load_u8(u64 address) { return load_u32(WORD_AROUND(address)) >> BIT_IN_WORD(address) & 0xFFU; }
u32 load_u16(u64 address) { return load_u32(WORD_AROUND(address)) >> BIT_IN_WORD(address) & 0xFFFFU; }

/* Atomics leave the word's other bytes to their own writers. */
void store_part(u64 address, u32 value, u32 mask)
{
    u32_array word = u32_array(WORD_AROUND(address));
    atomicAnd(word.at[0], ~(mask << BIT_IN_WORD(address)));
    atomicOr(word.at[0], (value & mask) << BIT_IN_WORD(address));
}

void store_u8(u64 address, u32 value) { store_part(address, value, 0xFFU); }
void store_u16(u64 address, u32 value) { store_part(address, value, 0xFFFFU); }

#else

ARRAY(u8_array, uint8_t, 1);
ARRAY(u16_array, uint16_t, 2);
CONST_ARRAY(const_u8_array, uint8_t, 1);
CONST_ARRAY(const_u16_array, uint16_t, 2);

u32 read_u8(u64 address) { return U32(const_u8_array(address).at[0]); }
u32 read_u16(u64 address) { return U32(const_u16_array(address).at[0]); }
u32 load_u8(u64 address) { return U32(u8_array(address).at[0]); }
u32 load_u16(u64 address) { return U32(u16_array(address).at[0]); }
void store_u8(u64 address, u32 value) { u8_array(address).at[0] = uint8_t(value); }
void store_u16(u64 address, u32 value) { u16_array(address).at[0] = uint16_t(value); }

#endif

/* The low word of (high, low) >> shift, and the high word of (high, low) << shift, for 0..31. */
u32 funnel_right(u32 low, u32 high, u32 shift) { return U32(packUint2x32(uvec2(low, high)) >> shift); }
u32 funnel_left(u32 low, u32 high, u32 shift) { return U32(packUint2x32(uvec2(low, high)) << shift >> 32); }

u32 swap_bytes(u32 word)
{
    u32 turned = word << 16 | word >> 16;
    return (turned & 0x00FF00FFU) << 8 | turned >> 8 & 0x00FF00FFU;
}

#endif
