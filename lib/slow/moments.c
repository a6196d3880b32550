#include "slow/moments.h"

#include <math.h>

#include "core/pages.h"
#include "kernels/signal.h"
#include "linear/algebra.h"
#include "linear/projection.h"
#include "slow/common.h"

/* Rows of each band that are made at a time. */
#define BAND_ROWS 128
#define ROWS_AT_A_TIME 64

/* A weighted sum of the steps of each run. Its products go to the covariance and to the change with
 * weights of their own. */
typedef struct {
    EffcodeCovariance *sums;
    guint first_tap;
    guint n_taps;
    float taps[EC_MAX_RUN + 1]; /* for the step before the run, and then the run's own */
    double in_covariance;
    double in_change;
} Band;

struct EcMoments {
    EcStage stage;
    gsize n_series;
    guint run;
    Band bands[EC_MAX_RUN + 1];   /* k = 0 is the mean of a run, and k = run the step into it */
    EffcodeCovariance *leftovers; /* samples that a break kept from filling a run, or NULL */

    /* The first step, [n_means, dimensions], is taken off all. So an offset costs no precision, and
     * what is constant is exactly zero. */
    EffcodeMatrix origin;
    EffcodeMatrix64 totals; /* of each series, if they have means of their own */

    /* Steps of n_series rows: the one before, and then `n_waiting` rows that are in no sum yet. */
    EffcodeMatrix steps;
    gsize n_waiting;
    gboolean follows_on; /* the one before is there */
};

static Band design_band(guint k, guint run)
{
    if (k == run)
        return (Band){.n_taps = 2, .taps = {-1, 1}, .in_change = 1};
    Band band = {.first_tap = 1,
                 .n_taps = run,
                 .in_covariance = k == 0 ? run : 1,
                 .in_change = 2 - 2 * cos(G_PI * k / run)};
    for (guint t = 0; t < run; t++)
        band.taps[1 + t] =
            (float)(k == 0 ? 1.0 / run : sqrt(2.0 / run) * cos(G_PI * k * (t + 0.5) / run));
    return band;
}

EcMoments *ec_moments_new(const EcStage *stage, gsize n_series, guint run)
{
    const gsize n_dimensions = ec_stage_count_dimensions(stage);
    EcMoments *self = g_new(EcMoments, 1);
    *self = (EcMoments){
        .stage = *stage,
        .n_series = n_series,
        .run = run,
        .totals = effcode_matrix64_new(stage->n_means, n_dimensions),
        .steps =
            ec_matrix_reserve((1 + MAX(BAND_ROWS / n_series, 1) * run) * n_series, n_dimensions),
    };
    for (guint k = 0; k <= run; k++) {
        self->bands[k] = design_band(k, run);
        self->bands[k].sums = ec_new_sums(n_dimensions, stage->is_fine);
    }
    return self;
}

void ec_moments_free(EcMoments *self)
{
    for (guint k = 0; k <= self->run; k++)
        effcode_covariance_free(self->bands[k].sums);
    effcode_covariance_free(self->leftovers);
    effcode_matrix_clear(&self->origin);
    effcode_matrix64_clear(&self->totals);
    effcode_matrix_clear(&self->steps);
    g_free(self);
}

void ec_slow_statistics_clear(EcSlowStatistics *self)
{
    effcode_matrix64_clear(&self->means);
    effcode_matrix64_clear(&self->covariance);
    effcode_matrix64_clear(&self->change);
}

/* Feeding */

/* Step 0 is the one before those that wait. */
static EffcodeMatrix get_step(const EcMoments *self, gsize step)
{
    return effcode_matrix_rows(self->steps, step * self->n_series, self->n_series);
}

/* Writes the band's values for the run that comes after this step. */
static void mix_run(const EcMoments *self, const Band *band, gsize step, EffcodeMatrix to)
{
    for (gsize series = 0; series < self->n_series; series++) {
        EcMixTerm terms[EC_MAX_RUN];
        for (guint i = 0, tap = band->first_tap; i < band->n_taps; i++, tap++)
            terms[i] = (EcMixTerm){effcode_matrix_row(get_step(self, step + tap), series),
                                   band->taps[tap]};
        ec_signal_kernels()->mix(effcode_matrix_row(to, series), terms, band->n_taps, to.columns);
    }
}

/* Feeds a band with `count` runs, which begin `spacing` steps apart after step `first`. */
static void feed_band(const EcMoments *self, const Band *band, gsize first, gsize spacing,
                      gsize count)
{
    const gsize n_skipped = count > 0 && first + band->first_tap == 0 && !self->follows_on;
    if (count == n_skipped)
        return;
    g_auto(EffcodeMatrix) values =
        ec_matrix_reserve((count - n_skipped) * self->n_series, self->steps.columns);
    for (gsize i = n_skipped; i < count; i++)
        mix_run(self, band, first + i * spacing,
                effcode_matrix_rows(values, (i - n_skipped) * self->n_series, self->n_series));
    effcode_covariance_feed_rows(band->sums, values);
}

static void feed_whole_runs(gpointer job, gsize k, G_GNUC_UNUSED guint worker)
{
    const EcMoments *self = job;
    feed_band(self, &self->bands[k], 0, self->run, self->n_waiting / self->n_series / self->run);
}

/* Takes all the steps that wait into the sums. */
static void settle(EcMoments *self, EcWorkers *workers)
{
    const gsize n_steps = self->n_waiting / self->n_series, n_left = n_steps % self->run;
    const EffcodeMatrix waiting = effcode_matrix_rows(self->steps, self->n_series, self->n_waiting);
    if (n_steps == 0)
        return;
    ec_workers_run(workers, feed_whole_runs, self, self->run + 1);
    if (n_left > 0) {
        if (self->leftovers == NULL)
            self->leftovers = ec_new_sums(waiting.columns, self->stage.is_fine);
        effcode_covariance_feed_rows(
            self->leftovers, effcode_matrix_rows(waiting, (n_steps - n_left) * self->n_series,
                                                 n_left * self->n_series));
        feed_band(self, &self->bands[self->run], n_steps - n_left, 1, n_left);
    }
    for (gsize r = 0; r < waiting.rows && self->totals.rows > 1; r++)
        for (gsize d = 0; d < waiting.columns; d++)
            EC_AT(self->totals, r % self->n_series, d) += effcode_matrix_row(waiting, r)[d];

    effcode_matrix_copy(get_step(self, 0), get_step(self, n_steps));
    self->follows_on = TRUE;
    self->n_waiting = 0;
}

typedef struct {
    const EcMoments *moments;
    const EffcodeFeature *input;
    gsize first_node;
} Intake;

static void take_in(gpointer job, gsize first, gsize count, G_GNUC_UNUSED guint worker)
{
    const Intake *intake = job;
    const EcMoments *self = intake->moments;
    const EffcodeMatrix rows =
        effcode_matrix_rows(self->steps, self->n_series + self->n_waiting + first, count);
    ec_stage_gather(&self->stage, rows, intake->input, intake->first_node + first);
    for (gsize r = 0; r < count; r++) {
        float *row = effcode_matrix_row(rows, r);
        const float *origin = effcode_matrix_row(self->origin, (first + r) % self->origin.rows);
        ec_signal_kernels()->mix(row, (EcMixTerm[]){{row, 1}, {origin, -1}}, 2, rows.columns);
    }
}

void ec_moments_feed(EcMoments *self, const EffcodeFeature *input, EcWorkers *workers)
{
    const EffcodeLayout nodes = ec_stage_get_layout(&self->stage, input->layout);
    const gsize n_rows = nodes.rows * nodes.columns, room = self->steps.rows - self->n_series;
    if (self->origin.data == NULL && n_rows > 0) {
        self->origin = ec_matrix_reserve(self->totals.rows, self->totals.columns);
        ec_stage_gather(&self->stage, self->origin, input, 0);
    }
    for (Intake intake = {self, input, 0}; intake.first_node < n_rows;) {
        const gsize n = MIN(n_rows - intake.first_node, room - self->n_waiting);
        ec_workers_run_spans(workers, take_in, &intake, n, ROWS_AT_A_TIME);
        intake.first_node += n;
        self->n_waiting += n;
        if (self->n_waiting == room)
            settle(self, workers);
    }
}

void ec_moments_break(EcMoments *self, EcWorkers *workers)
{
    settle(self, workers);
    self->follows_on = FALSE;
}

void ec_moments_forget(EcMoments *self, double factor)
{
    settle(self, NULL);
    for (guint k = 0; k <= self->run; k++)
        effcode_covariance_forget(self->bands[k].sums, factor);
    if (self->leftovers != NULL)
        effcode_covariance_forget(self->leftovers, factor);
    ec_scale(self->totals, factor);
}

/* Reading */

/* Adds the products of a band's values about zero, and with `total` also the values. */
static void add_band(EcSlowStatistics *sums, const Band *band, EffcodeMatrix64 *total)
{
    const double weight = effcode_covariance_get_weight(band->sums);
    if (weight == 0)
        return;
    g_auto(EffcodeMatrix64) products = effcode_covariance_get(band->sums);
    ec_add_outer(products, 1, effcode_covariance_get_mean(band->sums));
    ec_add_scaled(sums->covariance, weight * band->in_covariance, products);
    ec_add_scaled(sums->change, weight * band->in_change, products);
    if (total != NULL)
        ec_add_scaled(*total, weight * band->in_covariance,
                      ec_mean_as_row(band->sums, total->columns));
}

static void finish_band(gpointer job, gsize k, G_GNUC_UNUSED guint worker)
{
    const EcMoments *self = job;
    effcode_covariance_get_weight(self->bands[k].sums); /* takes in its last block */
}

EcSlowStatistics ec_moments_get(EcMoments *self, EcWorkers *workers)
{
    const gsize size = self->totals.columns, n_means = self->totals.rows;
    settle(self, workers);
    ec_workers_run(workers, finish_band, self, self->run + 1);
    const double n_runs = effcode_covariance_get_weight(self->bands[0].sums);
    double n_samples = n_runs * self->run;
    EcSlowStatistics sums = {
        effcode_matrix64_duplicate(self->totals),
        effcode_matrix64_new(size, size),
        effcode_matrix64_new(size, size),
        n_runs * (self->run - 1) + effcode_covariance_get_weight(self->bands[self->run].sums),
    };
    EffcodeMatrix64 *total = n_means == 1 ? &sums.means : NULL;
    for (guint k = 0; k <= self->run; k++)
        add_band(&sums, &self->bands[k], k == 0 ? total : NULL);
    if (self->leftovers != NULL) {
        add_band(&sums, &(Band){self->leftovers, .in_covariance = 1}, total);
        n_samples += effcode_covariance_get_weight(self->leftovers);
    }
    if (n_samples == 0 || sums.n_changes == 0)
        return sums;

    ec_scale(sums.change, 1 / sums.n_changes);
    ec_scale(sums.covariance, 1 / n_samples);
    ec_scale(sums.means, (double)n_means / n_samples);
    for (gsize i = 0; i < n_means; i++)
        ec_add_outer(sums.covariance, -1 / (double)n_means, &EC_AT(sums.means, i, 0));
    g_auto(EffcodeMatrix64) origin = effcode_matrix64_from_floats(self->origin);
    ec_add_scaled(sums.means, 1, origin);
    return sums;
}
