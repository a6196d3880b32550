#include "media/exif.h"

#include <libavutil/intreadwrite.h>
#include <string.h>

#define PNG_HEADER_SIZE 8
#define WEBP_HEADER_SIZE 12
#define CHUNK_HEADER_SIZE 8 /* a name and a length */
#define PNG_CHECKSUM_SIZE 4
#define JPEG_PREFIX "Exif\0" /* which some writers keep */
#define ENTRY_SIZE 12
#define ORIENTATION_TAG 0x112

typedef struct {
    const guint8 *data;
    gsize size;
} Bytes;

static Bytes skip(Bytes bytes, gsize count)
{
    count = MIN(count, bytes.size);
    return (Bytes){bytes.data + count, bytes.size - count};
}

/* Empty if there is none. */
static Bytes find_exif_chunk(Bytes file, gboolean is_png)
{
    Bytes rest = skip(file, is_png ? PNG_HEADER_SIZE : WEBP_HEADER_SIZE);
    while (rest.size >= CHUNK_HEADER_SIZE) {
        const gsize length = is_png ? AV_RB32(rest.data) : AV_RL32(rest.data + 4);
        const gboolean is_exif = memcmp(rest.data + 4 * is_png, is_png ? "eXIf" : "EXIF", 4) == 0;
        rest = skip(rest, CHUNK_HEADER_SIZE);
        if (is_exif)
            return (Bytes){rest.data, MIN(length, rest.size)};
        rest = skip(rest, length + (is_png ? PNG_CHECKSUM_SIZE : length % 2));
    }
    return (Bytes){rest.data, 0};
}

/* 0 past the end. The first byte of a TIFF tells its byte order. */
static gsize read_number(Bytes tiff, gsize at, gsize size)
{
    gsize number = 0;
    for (gsize i = 0; i < size && at + size <= tiff.size; i++)
        number = number << 8 | tiff.data[at + (tiff.data[0] == 'M' ? i : size - 1 - i)];
    return number;
}

/* From 1 to 8, if the first directory has it. EXIF is laid out as a TIFF file. */
static gsize read_orientation(Bytes tiff)
{
    if (tiff.size >= sizeof JPEG_PREFIX && memcmp(tiff.data, JPEG_PREFIX, sizeof JPEG_PREFIX) == 0)
        tiff = skip(tiff, sizeof JPEG_PREFIX);
    const gsize directory = read_number(tiff, 4, 4);
    for (gsize i = 0; i < read_number(tiff, directory, 2); i++) {
        const gsize entry = directory + 2 + i * ENTRY_SIZE;
        if (read_number(tiff, entry, 2) == ORIENTATION_TAG)
            return read_number(tiff, entry + 8, 2);
    }
    return 0;
}

Turn exif_find_turn(enum AVCodecID codec, const AVPacket *image)
{
    static const Turn turns[] = {
        [2] = {FALSE, TRUE, FALSE}, [3] = {FALSE, TRUE, TRUE}, [4] = {FALSE, FALSE, TRUE},
        [5] = {TRUE, FALSE, FALSE}, [6] = {TRUE, TRUE, FALSE}, [7] = {TRUE, TRUE, TRUE},
        [8] = {TRUE, FALSE, TRUE},
    };
    const Bytes file = {image->data, (gsize)image->size};
    gsize orientation = 0;
    if (codec == AV_CODEC_ID_TIFF)
        orientation = read_orientation(file);
    else if (codec == AV_CODEC_ID_PNG || codec == AV_CODEC_ID_WEBP)
        orientation = read_orientation(find_exif_chunk(file, codec == AV_CODEC_ID_PNG));
    return turns[orientation < G_N_ELEMENTS(turns) ? orientation : 0];
}
