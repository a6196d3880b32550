/* A view of a picture in any of the usual pixel formats, and its samples as floats.
 *
 * The floats are 0 at black and 1 at white, and chroma is 0 at grey, whatever the depth and range.
 * So one scene gives the same numbers in every format.
 *
 * Thread safety: no state. */
#pragma once

#include <effcode/matrix.h>

G_BEGIN_DECLS

typedef enum {
    EFFCODE_COLOURS_NONE, /* there is no picture */
    EFFCODE_COLOURS_GREY,
    EFFCODE_COLOURS_YUV,
    EFFCODE_COLOURS_RGB,
} EffcodeColours;

/* How the stored values depend on light. */
typedef enum {
    EFFCODE_CURVE_SRGB,
    EFFCODE_CURVE_BT709,
    EFFCODE_CURVE_LINEAR,
} EffcodeCurve;

/* Sample (r, c) starts at data[r * stride + c * step]. */
typedef struct {
    guint8 *data;
    gsize rows;
    gsize columns;
    gssize stride;
    guint step;
} EffcodeComponent;

typedef struct {
    EffcodeColours colours;
    guint depth;         /* 8 bits, or 9 to 16 in words of two bytes */
    guint shift;         /* unused low bits of a word */
    gboolean big_endian; /* of words */
    gboolean limited;    /* black and white are 16 and 235 of 256 */
    EffcodeCurve curve;
    /* The shares of red and blue in luma. Zeros mean those of BT.601, and suit RGB. */
    float red_share;
    float blue_share;
    EffcodeComponent components[3]; /* grey; Y, U, V; or R, G, B. The first has the full size */
} EffcodePicture;

/* A stored sample is zero + span * its float. */
typedef struct {
    float zero;
    float span;
} EffcodeLevels;

EFFCODE_API guint effcode_picture_count_components(const EffcodePicture *self);
EFFCODE_API EffcodeLevels effcode_picture_get_levels(const EffcodePicture *self, guint component);

/* Of red, green and blue in the luma. */
EFFCODE_API void effcode_picture_get_shares(const EffcodePicture *self, float shares[3]);

/* Where a component has `own` rows or columns and the first has `full`: the shift from one index to
 * the other. */
EFFCODE_API guint effcode_count_halvings(gsize full, gsize own);

/* Each of these works on as many rows from `first_row` on as the matrix has, so threads can share a
 * picture. Writing rounds and clips. */

/* [rows, columns of that component] */
EFFCODE_API void effcode_picture_read(const EffcodePicture *self, guint component, gsize first_row,
                                      EffcodeMatrix to);
EFFCODE_API void effcode_picture_write(const EffcodePicture *self, guint component, gsize first_row,
                                       EffcodeMatrix from);

/* [rows, width]. Writing makes those rows grey. */
EFFCODE_API void effcode_picture_read_luma(const EffcodePicture *self, gsize first_row,
                                           EffcodeMatrix to);
EFFCODE_API void effcode_picture_write_luma(const EffcodePicture *self, gsize first_row,
                                            EffcodeMatrix from);

/* [rows, width][red, green, blue] */
EFFCODE_API void effcode_picture_read_rgb(const EffcodePicture *self, gsize first_row,
                                          EffcodeMatrix to);

/* One row, as [red, green, blue][width]. */
EFFCODE_API void effcode_picture_read_rgb_row(const EffcodePicture *self, gsize row,
                                              EffcodeMatrix to);

G_END_DECLS
