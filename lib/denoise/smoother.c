#include "denoise/smoother.h"

#include <math.h>
#include <string.h>

#include "denoise/groups.h"
#include "kernels/signal.h"

#define PILOT_NOISE 0.3F /* about the share of the variance that a pilot has left */

typedef struct {
    EcFrameRole role;
    gboolean has_past; /* other than repeats of itself */
    EcEstimate noisy[EC_MAX_PLANES];
    EcEstimate filtered[EC_MAX_PLANES]; /* from this frame and those before */
    EcNoise noise[EC_MAX_PLANES];
    float variances[EC_MAX_PLANES]; /* of the noise, on average */
    EffcodeMatrix brightness;       /* of each cell of the first plane */
    EcFlow arrival;                 /* from the cells of the frame before to this one */
    gboolean has_arrival;
} Frame;

/* What one plane needs to work in. */
typedef struct {
    guint halvings_x;
    guint halvings_y;
    EcShrinker *shrinker;
    EcFlow flow;
    EcEstimate warped;
    EcEstimate fused;
    EffcodeMatrix clean;
} Bench;

struct EcSmoother {
    EcWorkers *workers;
    guint n_planes;
    guint delay;
    Frame *frames; /* a ring */
    guint n_frames;
    guint newest;
    guint n_read; /* since the shot began */
    Bench benches[EC_MAX_PLANES];

    EcTracker *tracker;
    EcFlow flow;         /* from the newest frame to the one before */
    EcPyramid target;    /* the newest frame's first plane */
    EcPyramid pilots[2]; /* that of the newest two, cleaned; the newest first */
};

static Frame *get_frame(const EcSmoother *self, guint age)
{
    return &self->frames[(self->newest + self->n_frames - age) % self->n_frames];
}

guint64 ec_smoother_predict_size(const EffcodePicture *format, guint delay)
{
    guint64 n_samples = 0;
    for (guint p = 0; p < effcode_picture_count_components(format); p++)
        n_samples += (guint64)format->components[p].rows * format->components[p].columns;
    /* A frame is two estimates, of 5 bytes a sample. The rest comes to under four frames. */
    return n_samples * 10 * (MAX(delay, 1) + 1 + 4);
}

EcSmoother *ec_smoother_new(const EffcodePicture *format, guint delay, EcWorkers *workers)
{
    const EffcodeComponent *sizes = format->components;
    EcSmoother *self = g_new0(EcSmoother, 1);
    self->workers = workers;
    self->n_planes = effcode_picture_count_components(format);
    self->delay = delay;
    self->n_frames = MAX(delay, 1) + 1;
    self->frames = g_new0(Frame, self->n_frames);
    for (Frame *frame = self->frames; frame < self->frames + self->n_frames; frame++) {
        for (guint p = 0; p < self->n_planes; p++) {
            frame->noisy[p] = ec_estimate_new(sizes[p].rows, sizes[p].columns);
            frame->filtered[p] = ec_estimate_new(sizes[p].rows, sizes[p].columns);
        }
        frame->arrival = ec_flow_new(sizes->rows, sizes->columns);
        frame->brightness = effcode_matrix_new(frame->arrival.rows, frame->arrival.columns);
    }
    for (guint p = 0; p < self->n_planes; p++) {
        const gsize rows = sizes[p].rows;
        const gsize columns = sizes[p].columns;
        self->benches[p] = (Bench){effcode_count_halvings(sizes->columns, columns),
                                   effcode_count_halvings(sizes->rows, rows),
                                   ec_shrinker_new(rows, columns, workers),
                                   ec_flow_new(rows, columns),
                                   ec_estimate_new(rows, columns),
                                   ec_estimate_new(rows, columns),
                                   ec_plane_new(rows, columns)};
    }
    self->flow = ec_flow_new(sizes->rows, sizes->columns);
    self->target = ec_pyramid_new(self->frames->noisy[0].samples);
    for (gsize i = 0; i < G_N_ELEMENTS(self->pilots); i++)
        self->pilots[i] = ec_pyramid_new(ec_plane_new(sizes->rows, sizes->columns));
    self->tracker = ec_tracker_new(&self->target, workers);
    return self;
}

void ec_smoother_free(EcSmoother *self)
{
    for (Frame *frame = self->frames; frame < self->frames + self->n_frames; frame++) {
        for (guint p = 0; p < self->n_planes; p++) {
            ec_estimate_clear(&frame->noisy[p]);
            ec_estimate_clear(&frame->filtered[p]);
        }
        ec_flow_clear(&frame->arrival);
        effcode_matrix_clear(&frame->brightness);
    }
    for (Bench *bench = self->benches; bench < self->benches + self->n_planes; bench++) {
        ec_shrinker_free(bench->shrinker);
        ec_flow_clear(&bench->flow);
        ec_estimate_clear(&bench->warped);
        ec_estimate_clear(&bench->fused);
        ec_plane_clear(&bench->clean);
    }
    for (gsize i = 0; i < G_N_ELEMENTS(self->pilots); i++) {
        ec_plane_clear(&self->pilots[i].levels[0]);
        ec_pyramid_clear(&self->pilots[i]);
    }
    ec_pyramid_clear(&self->target);
    ec_flow_clear(&self->flow);
    ec_tracker_free(self->tracker);
    g_free(self->frames);
    g_free(self);
}

/* Reading */

static gboolean are_equal(const EcSmoother *self, const Frame *a, const Frame *b)
{
    for (guint p = 0; p < self->n_planes; p++) {
        const EffcodeMatrix plane = a->noisy[p].samples;
        for (gsize y = 0; y < plane.rows; y++) {
            if (memcmp(effcode_matrix_row(plane, y), effcode_matrix_row(b->noisy[p].samples, y),
                       plane.columns * sizeof(float)) != 0)
                return FALSE;
        }
    }
    return TRUE;
}

static void measure_brightness(EffcodeMatrix cells, const EcPyramid *pyramid)
{
    const guint level = MIN(pyramid->n_levels - 1, g_bit_storage(EC_CELL) - 1);
    const gsize size = EC_CELL >> level;
    const EffcodeMatrix plane = pyramid->levels[level];
    for (gsize r = 0; r < cells.rows; r++) {
        for (gsize c = 0; c < cells.columns; c++) {
            float sum = 0;
            for (gsize i = 0; i < size * size; i++)
                sum += effcode_matrix_row(plane, r * size + i / size)[c * size + i % size];
            effcode_matrix_row(cells, r)[c] = sum / (float)(size * size);
        }
    }
}

static EcBrightness get_brightness(const EcSmoother *self, const Frame *frame, guint plane)
{
    const Bench *bench = &self->benches[plane];
    return (EcBrightness){frame->brightness, bench->halvings_x, bench->halvings_y};
}

/* `flow` is of the first plane. */
static EcFlow fit_flow(const Bench *bench, EcFlow flow)
{
    if (bench->halvings_x + bench->halvings_y == 0)
        return flow;
    ec_flow_subsample(bench->flow, flow, bench->halvings_x, bench->halvings_y);
    return bench->flow;
}

EcFrameRole ec_smoother_read(EcSmoother *self, const EffcodePicture *picture, gboolean is_cut,
                             const EcDenoisingEffort *effort, EcNoiseEvidence *evidence)
{
    self->newest = (self->newest + 1) % self->n_frames;
    Frame *frame = get_frame(self, 0);
    const Frame *before = get_frame(self, 1);
    EffcodeMatrix planes[EC_MAX_PLANES];
    for (guint p = 0; p < self->n_planes; p++)
        planes[p] = frame->noisy[p].samples;
    ec_read_planes(planes, picture, self->workers);
    frame->role = is_cut                           ? EC_FRAME_FIRST
                  : are_equal(self, frame, before) ? EC_FRAME_REPEAT
                                                   : EC_FRAME_NEXT;
    frame->has_past =
        frame->role == EC_FRAME_NEXT || (frame->role == EC_FRAME_REPEAT && before->has_past);

    self->target.levels[0] = frame->noisy[0].samples;
    ec_pyramid_update(&self->target, self->workers);
    measure_brightness(frame->brightness, &self->target);
    if (frame->role == EC_FRAME_NEXT)
        ec_tracker_find(self->tracker, self->flow, &self->target, &self->pilots[0],
                        before->variances[0], effort->tracking);
    for (guint p = 0; p < self->n_planes; p++) {
        evidence[p] =
            (EcNoiseEvidence){.plane = planes[p], .brightness = get_brightness(self, frame, p)};
        ec_get_ends(picture, evidence[p].ends);
        if (frame->role == EC_FRAME_NEXT) {
            evidence[p].previous = before->noisy[p].samples;
            evidence[p].flow = fit_flow(&self->benches[p], self->flow);
        }
    }
    return frame->role;
}

/* Forwards */

static void set_noise(const EcSmoother *self, Frame *frame, const EcNoise *noise)
{
    for (guint p = 0; p < self->n_planes; p++) {
        frame->noise[p] = noise[p];
        frame->variances[p] =
            ec_noise_lay_out(&noise[p], frame->noisy[p].variances, get_brightness(self, frame, p));
        if (!frame->has_past)
            ec_estimate_copy(frame->filtered[p], frame->noisy[p]);
    }
}

/* A neighbour in time, moved into place. The next call overwrites it. */
static EcEstimate align(const EcSmoother *self, guint plane, EcEstimate neighbour, EcFlow flow)
{
    const Bench *bench = &self->benches[plane];
    ec_warp(bench->warped, neighbour, fit_flow(bench, flow), self->workers);
    return bench->warped;
}

/* A grid that moves with each step leaves no pattern in the average. */
static EcShrinkingEffort shift_grid(EcShrinkingEffort effort, guint step)
{
    effort.grid.origin = 3 * step % EC_CELL;
    return effort;
}

static EcShrinkingEffort choose_cleaning(const Frame *frame, const EcDenoisingEffort *effort)
{
    return frame->has_past ? effort->cleaning : effort->cleaning_first;
}

static void renew_pilot(EcSmoother *self, const Frame *frame, const EcDenoisingEffort *effort)
{
    const EcPyramid pilot = self->pilots[1];
    self->pilots[1] = self->pilots[0];
    self->pilots[0] = pilot;
    ec_shrinker_clean(self->benches[0].shrinker, pilot.levels[0], frame->filtered[0],
                      frame->noise[0].spectrum,
                      self->delay > 0 ? effort->pilot : choose_cleaning(frame, effort));
    ec_pyramid_update(&pilot, self->workers);
}

void ec_smoother_filter(EcSmoother *self, const EcNoise *noise, const EcDenoisingEffort *effort)
{
    Frame *frame = get_frame(self, 0);
    Frame *before = get_frame(self, 1);
    if (frame->role == EC_FRAME_NEXT && !before->has_past)
        set_noise(self, before, noise);
    set_noise(self, frame, noise);

    self->n_read = frame->role == EC_FRAME_FIRST ? 0 : self->n_read + 1;
    for (guint p = 0; p < self->n_planes; p++) {
        if (frame->role == EC_FRAME_NEXT)
            ec_shrinker_fuse(self->benches[p].shrinker, frame->filtered[p], frame->noisy[p],
                             align(self, p, before->filtered[p], self->flow), noise[p].spectrum,
                             shift_grid(effort->forward, self->n_read));
        else if (frame->has_past)
            ec_estimate_copy(frame->filtered[p], before->filtered[p]);
    }
    if (frame->role != EC_FRAME_REPEAT)
        renew_pilot(self, frame, effort);

    frame->has_arrival = frame->role == EC_FRAME_NEXT && MIN(self->delay, effort->look_ahead) > 0;
    if (frame->has_arrival)
        ec_tracker_find(self->tracker, frame->arrival, &self->pilots[1], &self->pilots[0],
                        PILOT_NOISE * frame->variances[0], effort->backtracking);
}

/* Backwards */

/* The frames after that of `age` that have something to add to it, the nearest first. */
static guint list_future(const EcSmoother *self, guint age, guint most, const Frame **future)
{
    guint n = 0;
    while (age-- > 0 && n < most) {
        const Frame *frame = get_frame(self, age);
        if (frame->has_arrival)
            future[n++] = frame;
        else if (frame->role != EC_FRAME_REPEAT)
            break;
    }
    return n;
}

static EcEstimate smooth(EcSmoother *self, guint plane, guint age, const EcDenoisingEffort *effort)
{
    const Frame *frame = get_frame(self, age);
    const Frame *future[EC_MAX_LOOK_AHEAD];
    const guint n = list_future(self, age, effort->look_ahead, future);
    if (n == 0)
        return frame->filtered[plane];

    EcShrinker *shrinker = self->benches[plane].shrinker;
    const EcEstimate fused = self->benches[plane].fused;
    EcEstimate later = future[n - 1]->noisy[plane];
    for (guint i = n - 1; i > 0; i--, later = fused)
        ec_shrinker_fuse(shrinker, fused, future[i - 1]->noisy[plane],
                         align(self, plane, later, future[i]->arrival),
                         future[i - 1]->noise[plane].spectrum, shift_grid(effort->backward, i));
    ec_shrinker_meet(shrinker, fused, frame->filtered[plane],
                     align(self, plane, later, future[0]->arrival), frame->noise[plane].spectrum,
                     effort->meeting);
    return fused;
}

void ec_smoother_finish(EcSmoother *self, guint age, const EffcodePicture *picture,
                        const EcDenoisingEffort *effort, gboolean is_last, float *variances)
{
    const Frame *frame = get_frame(self, age);
    memcpy(variances, frame->variances, self->n_planes * sizeof *variances);
    if (picture == NULL)
        return;
    EffcodeMatrix planes[EC_MAX_PLANES];
    for (guint p = 0; p < self->n_planes; p++) {
        const Bench *bench = &self->benches[p];
        /* With no future to wait for, the pilot was made as the result. */
        const gboolean is_done = p == 0 && self->delay == 0;
        planes[p] = is_done ? self->pilots[0].levels[0] : bench->clean;
        if (!is_done)
            ec_shrinker_clean(bench->shrinker, planes[p], smooth(self, p, age, effort),
                              frame->noise[p].spectrum, choose_cleaning(frame, effort));
    }
    if (is_last && frame->role == EC_FRAME_FIRST && effort->grouping_step > 0 &&
        ec_noise_is_white(frame->noise)) {
        const EffcodeMatrix refined = self->benches[0].fused.samples;
        ec_filter_groups(refined, frame->noisy[0], planes[0], effort->grouping_step, self->workers);
        planes[0] = refined;
    }
    const float deviations[] = {sqrtf(ec_noise_at(frame->noise, 0)),
                                sqrtf(ec_noise_at(frame->noise, 1))};
    ec_write_planes(picture, planes, deviations, self->workers);
}
