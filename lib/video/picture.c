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

static void get_shares(const EffcodePicture *self, float shares[3])
{
    shares[0] = self->red_share > 0 ? self->red_share : BT601_RED;
    shares[2] = self->blue_share > 0 ? self->blue_share : BT601_BLUE;
    shares[1] = 1 - shares[0] - shares[2];
}

/* Where a component has fewer rows or columns than the first: the shift from one index to the
 * other.
 */
static guint get_subsampling(gsize full, gsize own)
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
    get_shares(self, shares);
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
        const guint shift = get_subsampling(self->components[0].rows, self->components[c].rows);
        for (gsize r = first_row; r < first_row + from.rows; r++) {
            if (r >> shift << shift == r)
                ec_pixel_kernels()->pack(
                    get_row(self, c, r >> shift), from.data, get_packing(self, c), 0,
                    effcode_picture_get_levels(self, c).zero, self->components[c].columns);
        }
    }
}

/* `planes` is [Y, U, V], with the chroma's columns thinned by `shift`. */
static void convert_to_rgb(const EffcodePicture *self, EffcodeMatrix planes, guint shift, float *to)
{
    float shares[3];
    get_shares(self, shares);
    for (gsize x = 0; x < planes.columns; x++, to += 3) {
        const float luma = planes.data[x];
        const float blue = 2 * (1 - shares[2]) * effcode_matrix_row(planes, 1)[x >> shift];
        const float red = 2 * (1 - shares[0]) * effcode_matrix_row(planes, 2)[x >> shift];
        to[0] = luma + red;
        to[1] = luma - (shares[0] * red + shares[2] * blue) / shares[1];
        to[2] = luma + blue;
    }
}

void effcode_picture_read_rgb(const EffcodePicture *self, gsize first_row, EffcodeMatrix to)
{
    const EffcodeComponent *components = self->components;
    const guint last = effcode_picture_count_components(self) - 1;
    const guint shift_x = get_subsampling(components[0].columns, components[last].columns);
    const guint shift_y = get_subsampling(components[0].rows, components[last].rows);
    g_auto(EffcodeMatrix) planes = effcode_matrix_new(3, components[0].columns);

    for (gsize r = 0; r < to.rows; r++) {
        float *rgb = effcode_matrix_row(to, r);
        for (guint c = 0; c <= last; c++)
            effcode_picture_read(self, c, (first_row + r) >> (c > 0 ? shift_y : 0),
                                 effcode_matrix_columns(effcode_matrix_rows(planes, c, 1), 0,
                                                        components[c].columns));
        if (self->colours != EFFCODE_COLOURS_RGB) {
            convert_to_rgb(self, planes, shift_x, rgb);
            continue;
        }
        for (gsize x = 0; x < planes.columns; x++) {
            for (guint c = 0; c < 3; c++)
                rgb[3 * x + c] = effcode_matrix_row(planes, c)[x];
        }
    }
}
