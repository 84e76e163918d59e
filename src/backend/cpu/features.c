#include "backend/cpu/features.h"

#include "runtime/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const level_names[] = {"scalar", "avx2", "avx512", "neon"};

#if defined(__x86_64__)
#include <cpuid.h>

typedef struct leaf {
    unsigned a, b, c, d;
} leaf;

static leaf ask(unsigned number)
{
    leaf answer = {0};
    __get_cpuid_count(number, 0, &answer.a, &answer.b, &answer.c, &answer.d);
    return answer;
}

static bool has_all(unsigned bits, unsigned wanted)
{
    return (bits & wanted) == wanted;
}

insitu_cpu_level insitu_cpu_best(void)
{
    const unsigned ymm_state = 0x06;
    const unsigned zmm_state = 0xE6;
    if (!has_all(ask(1).c, bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C | bit_MOVBE | bit_POPCNT))
        return INSITU_CPU_SCALAR;
    unsigned saved; /* the registers that the system keeps across a switch */
    __asm__("xgetbv" : "=a"(saved) : "c"(0) : "edx");
    leaf extended = ask(7);
    if (!has_all(saved, ymm_state) || !has_all(extended.b, bit_AVX2 | bit_BMI | bit_BMI2) ||
        !has_all(ask(0x80000001).c, bit_LZCNT))
        return INSITU_CPU_SCALAR;
    if (!has_all(saved, zmm_state) ||
        !has_all(extended.b,
                 bit_AVX512F | bit_AVX512BW | bit_AVX512CD | bit_AVX512DQ | bit_AVX512VL) ||
        !has_all(extended.c, bit_AVX512VBMI | bit_AVX512VBMI2 | bit_AVX512VNNI))
        return INSITU_CPU_AVX2;
    return INSITU_CPU_AVX512;
}

void insitu_cpu_describe(char *text, size_t size)
{
    const leaf parts[] = {ask(0x80000002), ask(0x80000003), ask(0x80000004)};
    char brand[sizeof parts + 1] = {0};
    memcpy(brand, parts, sizeof parts);
    for (size_t end = strlen(brand); end > 0 && brand[end - 1] == ' '; end--)
        brand[end - 1] = '\0';
    snprintf(text, size, "%s", *brand ? brand + strspn(brand, " ") : "x86-64 processor");
}

#elif defined(__aarch64__)

insitu_cpu_level insitu_cpu_best(void)
{
    return INSITU_CPU_NEON;
}

void insitu_cpu_describe(char *text, size_t size)
{
    snprintf(text, size, "64-bit Arm processor");
}

#else

insitu_cpu_level insitu_cpu_best(void)
{
    return INSITU_CPU_SCALAR;
}

void insitu_cpu_describe(char *text, size_t size)
{
    snprintf(text, size, "processor");
}

#endif

const char *insitu_cpu_level_name(insitu_cpu_level level)
{
    return level_names[level];
}

insitu_status insitu_cpu_choose(const char *name, insitu_cpu_level *level)
{
    const char *source = name ? "architecture" : "INSITU_CPU";
    if (!name)
        name = getenv("INSITU_CPU");
    insitu_cpu_level best = *level = insitu_cpu_best();
    if (!name || !*name)
        return INSITU_OK;
    for (insitu_cpu_level named = INSITU_CPU_SCALAR; named <= INSITU_CPU_NEON; named++) {
        if (strcmp(name, level_names[named]) != 0)
            continue;
        *level = named;
        if (named == best || named == INSITU_CPU_SCALAR ||
            (named == INSITU_CPU_AVX2 && best == INSITU_CPU_AVX512))
            return INSITU_OK;
        return INSITU_FAIL(INSITU_E_UNSUPPORTED, "%s is %s, but this processor's best is %s",
                           source, name, level_names[best]);
    }
    return INSITU_FAIL(INSITU_E_ARGUMENT, "%s is \"%s\", expected scalar, avx2, avx512 or neon",
                       source, name);
}
