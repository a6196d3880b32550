#include "vision/patches.h"

#include <string.h>

#include "kernels/signal.h"

void ec_cut_patch(float *to, const EffcodeFeature *from, gssize row, gssize column, guint size)
{
    const EffcodeLayout layout = from->layout;
    const gsize entry_bytes = layout.channels * sizeof(float);
    const gboolean is_within = column >= 0 && (gsize)column + size <= layout.columns;
    for (guint r = 0; r < size; r++, to += size * layout.channels) {
        const float *line =
            effcode_matrix_row(effcode_feature_as_image(from), ec_reflect(row + r, layout.rows));
        if (is_within) {
            memcpy(to, line + column * layout.channels, size * entry_bytes);
            continue;
        }
        for (guint c = 0; c < size; c++)
            memcpy(to + c * layout.channels,
                   line + ec_reflect(column + c, layout.columns) * layout.channels, entry_bytes);
    }
}

void ec_cut_tiles(EffcodeMatrix to, const EffcodeFeature *from, guint size, guint step, gsize first)
{
    const gsize n_columns = effcode_layout_of_tiles(from->layout, size, step, 1).columns;
    for (gsize i = 0; i < to.rows; i++)
        ec_cut_patch(effcode_matrix_row(to, i), from, (gssize)((first + i) / n_columns * step),
                     (gssize)((first + i) % n_columns * step), size);
}

static gssize choose_place(GRand *rand, gsize length, guint size)
{
    return length > size ? g_rand_int_range(rand, 0, (gint32)(length - size + 1)) : 0;
}

void ec_sample_patches(EffcodeMatrix to, const EffcodeFeature *from, guint size, GRand *rand)
{
    for (gsize i = 0; i < to.rows; i++) {
        const gssize row = choose_place(rand, from->layout.rows, size);
        const gssize column = choose_place(rand, from->layout.columns, size);
        ec_cut_patch(effcode_matrix_row(to, i), from, row, column, size);
    }
}

void ec_remove_means(EffcodeMatrix patches)
{
    for (gsize i = 0; i < patches.rows; i++) {
        float *patch = effcode_matrix_row(patches, i);
        const float mean = (float)ec_signal_kernels()->measure(patch, patches.columns).mean;
        for (gsize k = 0; k < patches.columns; k++)
            patch[k] -= mean;
    }
}
