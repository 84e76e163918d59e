/* Huffman tables: the standard ones, those built for an image, and their codes. */
#ifndef INSITU_JPEG_HUFFMAN_H
#define INSITU_JPEG_HUFFMAN_H

#include <stdint.h>

/* Baseline JPEG has 12 DC symbols and 162 AC symbols. */
#define INSITU_JPEG_DC_SYMBOLS 12U
#define INSITU_JPEG_AC_SYMBOLS 162U

/* A table as a DHT segment states it. */
typedef struct insitu_jpeg_huffman {
    uint8_t counts[16]; /* of the codes of each length, from 1 */
    uint8_t symbols[INSITU_JPEG_AC_SYMBOLS];
    uint16_t symbol_count;
} insitu_jpeg_huffman;

/* `table` is INSITU_JPEG_DC_LUMA or one of the three after it. */
void insitu_jpeg_huffman_standard(insitu_jpeg_huffman *huffman, uint32_t table);

/* The table that libjpeg builds for symbols that occur this often. At least one must occur. */
void insitu_jpeg_huffman_optimal(insitu_jpeg_huffman *huffman, const uint64_t frequency[256]);

/* By symbol: code << 8 | length, or 0 for one that the table lacks. */
void insitu_jpeg_huffman_codes(const insitu_jpeg_huffman *huffman, uint32_t codes[256]);

#endif
