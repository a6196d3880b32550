#include <effcode/picture.h>

#include "kernels/pixels.h"

#define BT601_RED 0.299F
#define BT601_BLUE 0.114F

guint effcode_picture_count_components(const EffcodePicture *self)
{
    return self->colours == EFFCODE_COLOURS_NONE   ? 0
           : self->colours == EFFCODE_COLOURS_GREY ? 1
                                                   : 3;
}

EffcodeLevels effcode_picture_get_levels(const EffcodePicture *self, guint component)
{
    const float unit = (float)(1U << (self->depth - 8));
    const float most = 256 * unit - 1;
    if (self->colours == EFFCODE_COLOURS_YUV && component > 0)
        return (EffcodeLevels){128 * unit, self->limited ? 224 * unit : most};
    return self->limited ? (EffcodeLevels){16 * unit, 219 * unit} : (EffcodeLevels){0, most};
}

static EcPacking get_packing(const EffcodePicture *self, guint component)
{
    return (EcPacking){self->components[component].step, self->depth, self->shift,
                       self->big_endian};
}

static guint8 *get_row(const EffcodePicture *self, guint component, gsize row)
{
    return self->components[component].data + (gssize)row * self->components[component].stride;
}

void effcode_picture_get_shares(const EffcodePicture *self, float shares[3])
{
    shares[0] = self->red_share > 0 ? self->red_share : BT601_RED;
    shares[2] = self->blue_share > 0 ? self->blue_share : BT601_BLUE;
    shares[1] = 1 - shares[0] - shares[2];
}

guint effcode_count_halvings(gsize full, gsize own)
{
    guint shift = 0;
    while ((full - 1) >> shift >= own)
        shift++;
    return shift;
}

void effcode_picture_read(const EffcodePicture *self, guint component, gsize first_row,
                          EffcodeMatrix to)
{
    const EffcodeLevels levels = effcode_picture_get_levels(self, component);
    for (gsize r = 0; r < to.rows; r++)
        ec_pixel_kernels()->unpack(
            effcode_matrix_row(to, r), get_row(self, component, first_row + r),
            get_packing(self, component), 1 / levels.span, -levels.zero / levels.span, to.columns);
}

void effcode_picture_write(const EffcodePicture *self, guint component, gsize first_row,
                           EffcodeMatrix from)
{
    const EffcodeLevels levels = effcode_picture_get_levels(self, component);
    for (gsize r = 0; r < from.rows; r++)
        ec_pixel_kernels()->pack(get_row(self, component, first_row + r),
                                 effcode_matrix_row(from, r), get_packing(self, component),
                                 levels.span, levels.zero, from.columns);
}

void effcode_picture_read_luma(const EffcodePicture *self, gsize first_row, EffcodeMatrix to)
{
    if (self->colours != EFFCODE_COLOURS_RGB) {
        effcode_picture_read(self, 0, first_row, to);
        return;
    }
    const EffcodeLevels levels = effcode_picture_get_levels(self, 0);
    const EcPacking packing = get_packing(self, 0);
    float shares[3];
    effcode_picture_get_shares(self, shares);
    for (gsize r = 0; r < to.rows; r++) {
        float *luma = effcode_matrix_row(to, r);
        ec_pixel_kernels()->unpack(luma, get_row(self, 0, first_row + r), packing,
                                   shares[0] / levels.span, -levels.zero / levels.span, to.columns);
        for (guint c = 1; c < 3; c++)
            ec_pixel_kernels()->unpack_add(luma, get_row(self, c, first_row + r), packing,
                                           shares[c] / levels.span, to.columns);
    }
}

void effcode_picture_write_luma(const EffcodePicture *self, gsize first_row, EffcodeMatrix from)
{
    for (guint c = 0; c < (self->colours == EFFCODE_COLOURS_RGB ? 3 : 1); c++)
        effcode_picture_write(self, c, first_row, from);

    /* A row of chroma goes with the first row of luma that it covers. A gain of 0 makes it grey. */
    for (guint c = 1; c < 3 && self->colours == EFFCODE_COLOURS_YUV; c++) {
        const guint shift =
            effcode_count_halvings(self->components[0].rows, self->components[c].rows);
        for (gsize r = first_row; r < first_row + from.rows; r++) {
            if (r >> shift << shift == r)
                ec_pixel_kernels()->pack(
                    get_row(self, c, r >> shift), from.data, get_packing(self, c), 0,
                    effcode_picture_get_levels(self, c).zero, self->components[c].columns);
        }
    }
}

/* Repeats each of a row's first samples 2^shift times, up to its end. */
static void widen_row(EffcodeMatrix row, guint shift)
{
    for (; shift > 0; shift--)
        ec_pixel_kernels()->widen(row.data, ((row.columns - 1) >> (shift - 1)) + 1);
}

void effcode_picture_read_rgb_row(const EffcodePicture *self, gsize row, EffcodeMatrix to)
{
    const EffcodeComponent *components = self->components;
    for (guint c = 0; c < 3; c++) {
        const guint own = self->colours == EFFCODE_COLOURS_GREY ? 0 : c;
        const EffcodeMatrix plane = effcode_matrix_rows(to, c, 1);
        effcode_picture_read(
            self, own, row >> effcode_count_halvings(components[0].rows, components[own].rows),
            effcode_matrix_columns(plane, 0, components[own].columns));
        widen_row(plane, effcode_count_halvings(components[0].columns, components[own].columns));
    }
    if (self->colours == EFFCODE_COLOURS_YUV) {
        float shares[3];
        effcode_picture_get_shares(self, shares);
        ec_pixel_kernels()->convert_to_rgb(to.data, effcode_matrix_row(to, 1),
                                           effcode_matrix_row(to, 2), shares, to.columns);
    }
}

void effcode_picture_read_rgb(const EffcodePicture *self, gsize first_row, EffcodeMatrix to)
{
    g_auto(EffcodeMatrix) planes = effcode_matrix_new(3, self->components[0].columns);
    for (gsize r = 0; r < to.rows; r++) {
        effcode_picture_read_rgb_row(self, first_row + r, planes);
        ec_pixel_kernels()->interleave(effcode_matrix_row(to, r), planes.data, planes.stride,
                                       planes.columns);
    }
}
