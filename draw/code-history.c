#include "draw/code-history.h"

#include <effcode/image.h>
#include <string.h>

#define RUN 8 /* codes that are tested for zero at once */

const EffcodeTensor *ec_find_dictionary(const EffcodeFeature *codes)
{
    const EffcodeLayout layout = codes->layout;
    if (codes->model == NULL || layout.step_x != layout.tile_width ||
        layout.step_y != layout.tile_height)
        return NULL;
    return effcode_model_get_tensor(
        codes->model, "dictionary",
        EFFCODE_SHAPE(layout.channels, EFFCODE_ANY_SIZE, layout.tile_height, layout.tile_width),
        NULL);
}

void ec_code_history_clear(EcCodeHistory *self)
{
    for (gsize s = 0; s < self->shape.sizes[1]; s++) {
        g_clear_pointer(&self->lists[s].model, effcode_model_unref);
        g_free(self->lists[s].starts);
        g_free(self->lists[s].codes);
    }
    g_free(self->lists);
    *self = (EcCodeHistory){0};
}

static gboolean is_blank(const float *run)
{
    guint64 words[RUN / 2];
    memcpy(words, run, sizeof words);
    return (words[0] | words[1] | words[2] | words[3]) == 0;
}

/* Returns how many it wrote. */
static gsize list_tile(EcActiveCode *to, const float *values, guint n_atoms)
{
    gsize count = 0;
    for (guint first = 0; first < n_atoms; first += RUN) {
        if (first + RUN <= n_atoms && is_blank(values + first))
            continue;
        for (guint k = first; k < MIN(first + RUN, n_atoms); k++) {
            to[count] = (EcActiveCode){k, values[k]};
            count += values[k] != 0;
        }
    }
    return count;
}

static void fill_list(EcCodeList *list, const EffcodeFeature *codes)
{
    const EffcodeMatrix tiles = effcode_feature_as_list(codes);
    g_clear_pointer(&list->model, effcode_model_unref);
    list->model = effcode_model_ref(codes->model);
    list->dictionary = ec_find_dictionary(codes);
    if (list->starts == NULL)
        list->starts = g_new0(gsize, tiles.rows + 1);
    for (gsize i = 0; i < tiles.rows; i++) {
        const gsize start = list->starts[i];
        if (start + tiles.columns > list->capacity) {
            list->capacity = 2 * (start + tiles.columns);
            list->codes = g_renew(EcActiveCode, list->codes, list->capacity);
        }
        list->starts[i + 1] =
            start + list_tile(list->codes + start, effcode_matrix_row(tiles, i), tiles.columns);
    }
}

void ec_code_history_add(EcCodeHistory *self, const EffcodeFeature *codes, gboolean after_a_gap)
{
    const EffcodeShape shape = ec_find_dictionary(codes)->shape;
    const gsize n_frames = shape.sizes[1];
    if (n_frames != self->shape.sizes[1] ||
        memcmp(&codes->layout, &self->layout, sizeof self->layout) != 0) {
        ec_code_history_clear(self);
        *self = (EcCodeHistory){codes->layout, shape, g_new0(EcCodeList, n_frames), 0};
    }
    const EcCodeList oldest = self->lists[n_frames - 1];
    memmove(self->lists + 1, self->lists, (n_frames - 1) * sizeof oldest);
    self->lists[0] = oldest;
    fill_list(&self->lists[0], codes);
    self->count = after_a_gap ? 1 : MIN(self->count + 1, n_frames);
}

/* Returns how many terms there are. */
static gsize gather_terms(const EcCodeHistory *self, gsize tile, EffcodeTerm *terms)
{
    const gsize n_pixels = self->shape.sizes[2] * self->shape.sizes[3];
    const gsize atom_size = self->shape.sizes[1] * n_pixels;
    gsize count = 0;
    for (guint s = 0; s < self->count; s++) {
        const EcCodeList *list = &self->lists[s];
        const float *frames = list->dictionary->data + s * n_pixels;
        const EcActiveCode *end = list->codes + list->starts[tile + 1];
        for (const EcActiveCode *code = list->codes + list->starts[tile]; code < end; code++)
            terms[count++] = (EffcodeTerm){frames + code->atom * atom_size, code->value};
    }
    return count;
}

/* A tile's row is too short to be worth a call of memcpy(). */
static inline void copy_row(float *to, const float *from, gsize n)
{
    gsize i = 0;
    for (; i + 4 <= n; i += 4)
        memcpy(to + i, from + i, 4 * sizeof *to);
    for (; i < n; i++)
        to[i] = from[i];
}

void ec_code_history_reconstruct(const EcCodeHistory *self, EffcodeMatrix picture)
{
    const gsize height = self->layout.tile_height;
    const gsize width = self->layout.tile_width;
    g_autofree EffcodeTerm *terms = g_new(EffcodeTerm, self->layout.channels * self->count);
    g_autofree float *sum = g_new(float, height *width);
    for (gsize top = 0, r = 0; top < picture.rows; top += height, r++) {
        for (gsize left = 0, c = 0; left < picture.columns; left += width, c++) {
            const gboolean is_coded = r < self->layout.rows && c < self->layout.columns;
            effcode_add_terms(
                sum, terms, is_coded ? gather_terms(self, r * self->layout.columns + c, terms) : 0,
                height * width);
            const gsize columns = MIN(width, picture.columns - left);
            for (gsize y = 0; y < MIN(height, picture.rows - top); y++)
                copy_row(effcode_matrix_row(picture, top + y) + left, sum + y * width, columns);
        }
    }
}
