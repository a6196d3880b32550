#include "audio/subarray.h"

#include "audio/room/band.h"
#include "kernels/rows.h"
#include "linear/assignment.h"

/* About 2 kHz, which holds most of a voice. */
#define MATCHED_BANDS 8

EcSubarray ec_subarray_new(EcArrayShape whole, guint32 mask)
{
    EcSubarray self = {0};
    self.n_mics = ec_list_channels(mask, self.mics);
    self.n_sources = MIN(whole.n_sources, self.n_mics);
    ec_list_channels(ec_all_channels(whole.n_sources), self.places);
    return self;
}

void ec_subarray_clear(EcSubarray *self)
{
    ec_backlog_clear(&self->copy);
}

/* Samples */

static gboolean is_evenly_spaced(const EcSubarray *self)
{
    for (guint i = 2; i < self->n_mics; i++) {
        if (self->mics[i] - self->mics[i - 1] != self->mics[1] - self->mics[0])
            return FALSE;
    }
    return TRUE;
}

/* How many of the lesson's first columns the copy ends with. The stream may have taken an offset
 * off them since. */
static gsize count_kept(const EcSubarray *self, const EcLesson *lesson)
{
    const gsize n_old = lesson->samples.columns - lesson->n_new;
    if (n_old == 0 || n_old > self->copy.length)
        return 0;
    for (guint i = 0; i < self->n_mics; i++) {
        if (effcode_matrix_row(ec_backlog_view(&self->copy), i)[self->copy.length - 1] !=
            effcode_matrix_row(lesson->samples, self->mics[i])[n_old - 1])
            return 0;
    }
    return n_old;
}

EffcodeMatrix ec_subarray_select(EcSubarray *self, const EcLesson *lesson, EcWorkers *workers)
{
    const EffcodeMatrix all = lesson->samples;
    if (is_evenly_spaced(self))
        return (EffcodeMatrix){effcode_matrix_row(all, self->mics[0]), self->n_mics, all.columns,
                               all.stride * (self->mics[1] - self->mics[0])};

    if (self->copy.store.data == NULL)
        self->copy = ec_backlog_new(self->n_mics, all.columns);
    const gsize n_kept = count_kept(self, lesson);
    const EffcodeMatrix rest = effcode_matrix_columns(all, n_kept, all.columns - n_kept);
    ec_backlog_drop(&self->copy, self->copy.length - n_kept);
    const EffcodeMatrix room = ec_backlog_reserve(&self->copy, rest.columns, workers);
    for (guint i = 0; i < self->n_mics; i++)
        effcode_matrix_copy(effcode_matrix_rows(room, i, 1),
                            effcode_matrix_rows(rest, self->mics[i], 1));
    self->copy.length += rest.columns;
    return ec_backlog_view(&self->copy);
}

/* Filters */

/* The taps of `wide` that stand for a row of a narrow bank's. */
static EffcodeMatrix find_taps(const EcSubarray *self, EcArrayShape whole, const EcFilterBank *wide,
                               gsize row)
{
    const gsize output = row / self->n_mics;
    const gsize place = output < self->n_sources ? self->places[output]
                                                 : output - self->n_sources + whole.n_sources;
    return effcode_matrix_rows(wide->taps, place * whole.n_mics + self->mics[row % self->n_mics],
                               1);
}

EcFilterBank *ec_subarray_widen(const EcSubarray *self, EcArrayShape whole,
                                const EcFilterBank *narrow, guint32 passed)
{
    EcFilterBank *wide =
        ec_filter_bank_new(whole.n_outputs, whole.n_mics, narrow->taps.columns, narrow->lead);
    for (gsize row = 0; row < narrow->taps.rows; row++)
        effcode_matrix_copy(find_taps(self, whole, wide, row),
                            effcode_matrix_rows(narrow->taps, row, 1));

    guint spare = self->n_sources;
    EC_EACH_CHANNEL (mic, passed) {
        if (spare < whole.n_sources)
            ec_filter_bank_taps(wide, self->places[spare++], mic)[wide->lead] = 1;
    }
    return wide;
}

EcFilterBank *ec_subarray_narrow(const EcSubarray *self, EcArrayShape whole,
                                 const EcFilterBank *wide)
{
    const guint n_background =
        self->n_mics > self->n_sources ? whole.n_outputs - whole.n_sources : 0;
    EcFilterBank *narrow = ec_filter_bank_new(self->n_sources + n_background, self->n_mics,
                                              wide->taps.columns, wide->lead);
    for (gsize row = 0; row < narrow->taps.rows; row++)
        effcode_matrix_copy(effcode_matrix_rows(narrow->taps, row, 1),
                            find_taps(self, whole, wide, row));
    return narrow;
}

/* The squared coherence of two outputs, summed over a band's slices. No short filter changes it. */
static float cohere(const EcBand *a, guint in_a, const EcBand *b, guint in_b)
{
    double sum = 0;
    for (gsize slice = 1; slice < EC_BAND_SLICES; slice++) {
        const double powers = (double)effcode_matrix_row(a->levels, in_a)[slice] *
                              effcode_matrix_row(b->levels, in_b)[slice];
        if (powers > 0)
            sum += ec_row_kernels()->cross_power(ec_band_row(a->frames, in_a, slice),
                                                 ec_band_row(b->frames, in_b, slice),
                                                 a->scene->n_frames) /
                   powers;
    }
    return (float)sum;
}

void ec_subarray_succeed(EcSubarray *self, EcArrayShape whole, const EcFilterBank *narrow,
                         const EcFilterBank *old, EffcodeMatrix samples, guint rate,
                         EcWorkers *workers)
{
    g_autoptr(EcScene) scene = ec_scene_new(samples, rate, workers);
    if (scene == NULL)
        return;
    const guint n = whole.n_sources;
    g_autoptr(EcFilterBank) new = ec_subarray_widen(self, whole, narrow, 0);
    g_auto(EffcodeMatrix) new_responses = ec_scene_get_responses(scene, new);
    g_auto(EffcodeMatrix) old_responses = ec_scene_get_responses(scene, old);
    g_auto(EffcodeMatrix) scores = effcode_matrix_new(n, n);
    EcBand new_band = ec_band_new(scene, n);
    EcBand old_band = ec_band_new(scene, n);

    for (gsize band = 0; band < MIN(scene->n_bands, MATCHED_BANDS); band++) {
        ec_band_filter(&new_band, band, new_responses);
        ec_band_filter(&old_band, band, old_responses);
        ec_band_analyse(&new_band);
        ec_band_analyse(&old_band);
        for (guint i = 0; i < self->n_sources * n; i++)
            effcode_matrix_row(scores, i / n)[i % n] +=
                cohere(&new_band, self->places[i / n], &old_band, i % n);
    }
    ec_band_clear(&new_band);
    ec_band_clear(&old_band);
    ec_assign(scores, self->places);
}
