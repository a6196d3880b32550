/* Whitening in time favours what moves, so the eye's drift has to come before it. A clip is kept as
 * it was before that filter, which is applied again to what the eye sees. */
#include "sparse/clips.h"

#include <math.h>
#include <string.h>

#include "core/pages.h"
#include "kernels/retina.h"
#include "kernels/signal.h"
#include "vision/cubic.h"
#include "vision/patches.h"

#define TAPS 4                 /* of cubic interpolation */
#define PHASES 64              /* between two pixels */
#define LEEWAY 10              /* pixels over which the eye can drift, before it turns back */
#define TAKES 8                /* that fill the memory */
#define LEAST_TAKE_SECONDS 0.5 /* from the start of one take to the next, without a break */
#define USUAL_TAKE_SECONDS 1.0
#define TRIES 4            /* places, of which a clip gets that with the most contrast */
#define BLANK_POWER 1e-4   /* where whitened video has 1 */
#define FROZEN_CHANGE 1e-7 /* the share of a frame's power that the one before does not explain */
#define TILTED 0.7         /* the share of views that are at any angle, not at a right one */

typedef float Quad __attribute__((vector_size(TAPS * sizeof(float)), aligned(sizeof(float))));

typedef struct {
    EffcodeMatrix frames; /* [n_frames, side * side] */
    guint n_recorded;
    gboolean is_adapted;
    gssize row;
    gssize column;
} Clip;

struct EcClips {
    EcClipsParams params;
    guint side;
    Quad weights[PHASES + 1];
    GRand *rand;
    float *pixels; /* of all clips */

    Clip *kept; /* [capacity] */
    gsize capacity;
    gsize n_kept;
    double n_seen; /* with the forgotten ones counting less */

    Clip *take; /* [take_capacity] */
    gsize take_capacity;
    gsize take_size;
    guint n_recorded;
    double seconds; /* since the take began */
    gboolean is_complete;
};

EcClips *ec_clips_new(const EcClipsParams *params)
{
    EcClips *self = g_new0(EcClips, 1);
    self->params = *params;
    self->side = (guint)ceil(G_SQRT2 * params->size) + TAPS + (params->n_frames > 1 ? LEEWAY : 0);
    self->rand = g_rand_new_with_seed(params->seed);
    for (guint phase = 0; phase <= PHASES; phase++) {
        for (guint tap = 0; tap < TAPS; tap++)
            self->weights[phase][tap] =
                ec_weigh_cubic(fabsf((float)phase / PHASES + 1 - (float)tap));
    }

    const gsize area = (gsize)self->side * self->side;
    const double n_takes = CLAMP(params->memory / USUAL_TAKE_SECONDS, 1, TAKES);
    self->take_capacity =
        MAX(params->n_bytes / (TAKES + 1) / (params->n_frames * area * sizeof(float)), 1);
    self->capacity = (gsize)(n_takes * (double)self->take_capacity);
    const gsize n_clips = self->capacity + self->take_capacity;
    self->pixels = ec_floats_reserve(n_clips * params->n_frames * area);
    self->take = g_new0(Clip, n_clips);
    self->kept = self->take + self->take_capacity;
    for (gsize i = 0; i < n_clips; i++)
        self->take[i].frames = (EffcodeMatrix){self->pixels + i * params->n_frames * area,
                                               params->n_frames, area, area};
    return self;
}

void ec_clips_free(EcClips *self)
{
    g_aligned_free(self->pixels);
    g_rand_free(self->rand);
    g_free(self->take);
    g_free(self);
}

gsize ec_clips_count(const EcClips *self)
{
    return self->n_kept;
}

/* Recording */

static double measure_power(EffcodeMatrix frames)
{
    return ec_signal_kernels()->measure(frames.data, frames.rows * frames.columns).mean_square;
}

/* Any part of the frame is about as likely as another to be in the middle of the clip. */
static gssize choose_start(EcClips *self, gsize length)
{
    const gint32 n_places = MAX((gint32)length - (gint32)self->params.size, 0) + 1;
    return g_rand_int_range(self->rand, 0, n_places) - (gint32)(self->side - self->params.size) / 2;
}

static void place_clip(EcClips *self, Clip *clip, const EffcodeFeature *frame)
{
    double most_power = -1;
    for (guint i = 0; i < TRIES; i++) {
        const gssize row = choose_start(self, frame->layout.rows);
        const gssize column = choose_start(self, frame->layout.columns);
        ec_cut_patch(clip->frames.data, frame, row, column, self->side);
        const double power = measure_power(effcode_matrix_rows(clip->frames, 0, 1));
        if (!(power <= most_power)) {
            clip->row = row;
            clip->column = column;
            most_power = power;
        }
    }
}

void ec_clips_record(EcClips *self, const EffcodeFeature *frame, double seconds,
                     gboolean is_adapted)
{
    if (self->n_recorded == 0) {
        const guint size = self->params.size;
        const EffcodeLayout tiles = effcode_layout_of_tiles(frame->layout, size, size, 1);
        self->take_size = MIN(self->take_capacity, effcode_layout_count(tiles));
        for (gsize i = 0; i < self->take_size; i++) {
            place_clip(self, &self->take[i], frame);
            self->take[i].is_adapted = is_adapted && self->params.n_frames > 1;
        }
    }
    self->seconds += seconds;
    if (!self->is_complete && self->n_recorded < self->params.n_frames) {
        for (gsize i = 0; i < self->take_size; i++) {
            Clip *clip = &self->take[i];
            ec_cut_patch(effcode_matrix_row(clip->frames, self->n_recorded), frame, clip->row,
                         clip->column, self->side);
            clip->n_recorded = self->n_recorded + 1;
        }
        self->n_recorded++;
    }
    self->is_complete |=
        self->n_recorded == self->params.n_frames && self->seconds >= LEAST_TAKE_SECONDS;
}

void ec_clips_cut(EcClips *self)
{
    self->is_complete = self->n_recorded > 0;
}

/* Keeping */

static gboolean is_blank(const Clip *clip)
{
    const double power = measure_power(effcode_matrix_rows(clip->frames, 0, clip->n_recorded));
    return !(power > BLANK_POWER && sqrt(power) < EC_LARGEST_SAMPLE);
}

/* Whether the last two frames are the same, but for the whitener's gain. */
static gboolean is_frozen(const Clip *clip)
{
    if (clip->n_recorded < 2)
        return FALSE;
    const float *last = effcode_matrix_row(clip->frames, clip->n_recorded - 1);
    const float *before = effcode_matrix_row(clip->frames, clip->n_recorded - 2);
    double last_energy = 0, energy_before = 0, product = 0;
    for (gsize i = 0; i < clip->frames.columns; i++) {
        last_energy += (double)last[i] * last[i];
        energy_before += (double)before[i] * before[i];
        product += (double)last[i] * before[i];
    }
    return product * product >= (1 - FROZEN_CHANGE) * last_energy * energy_before;
}

static EcTake judge_take(const EcClips *self)
{
    EcTake take = EC_TAKE_BLANK;
    for (gsize i = 0; i < self->take_size && take != EC_TAKE_LIVELY; i++) {
        if (!is_blank(&self->take[i]))
            take = is_frozen(&self->take[i]) ? EC_TAKE_FROZEN : EC_TAKE_LIVELY;
    }
    return take;
}

/* The whitener makes y = x - (1 - still gain) m of x, and its memory m then moves towards x. With
 * a `direction` of -1 this does the same, and with 1 it undoes it. */
static void filter_in_time(EffcodeMatrix frames, float *memory, float direction)
{
    const float gain = direction * (1 - EC_STILL_GAIN);
    const float kept = 1 - EC_FADING - (direction < 0 ? EC_FADING * gain : 0);
    for (gsize t = 0; t < frames.rows; t++) {
        float *frame = effcode_matrix_row(frames, t);
        ec_signal_kernels()->mix(frame, (EcMixTerm[]){{frame, 1}, {memory, gain}}, 2,
                                 frames.columns);
        ec_signal_kernels()->mix(memory, (EcMixTerm[]){{memory, kept}, {frame, EC_FADING}}, 2,
                                 frames.columns);
    }
}

/* The whitener's memory at the start is taken to be the clip's mean. */
static void undo_adaptation(const Clip *clip)
{
    const EffcodeMatrix frames = effcode_matrix_rows(clip->frames, 0, clip->n_recorded);
    g_autofree float *memory = g_new(float, frames.columns);
    g_autofree EcMixTerm *terms = g_new(EcMixTerm, frames.rows);
    for (gsize t = 0; t < frames.rows; t++)
        terms[t] =
            (EcMixTerm){effcode_matrix_row(frames, t), 1 / (EC_STILL_GAIN * (float)frames.rows)};
    ec_signal_kernels()->mix(memory, terms, frames.rows, frames.columns);
    filter_in_time(frames, memory, 1);
}

static void keep_clip(EcClips *self, Clip *clip)
{
    const gboolean has_room = self->n_kept < self->capacity;
    self->n_seen++;
    const gsize place =
        has_room ? self->n_kept++ : (gsize)(g_rand_double(self->rand) * self->n_seen);
    if (place >= self->capacity)
        return;
    if (clip->is_adapted)
        undo_adaptation(clip);
    const Clip spare = self->kept[place];
    self->kept[place] = *clip;
    *clip = spare;
}

EcTake ec_clips_keep(EcClips *self, EcTake least)
{
    if (!self->is_complete)
        return EC_TAKE_NONE;
    const EcTake take = judge_take(self);
    self->n_seen =
        fmax(self->n_seen * exp(-self->seconds / self->params.memory), (double)self->n_kept);
    for (gsize i = 0; i < self->take_size && take >= least; i++) {
        if (!is_blank(&self->take[i]))
            keep_clip(self, &self->take[i]);
    }
    self->n_recorded = 0;
    self->seconds = 0;
    self->is_complete = FALSE;
    return take;
}

/* Viewing */

/* Where the patch's first pixel lies in the clip, and the steps along its rows and columns. */
typedef struct {
    float x;
    float y;
    float across[2];
    float down[2];
} Gaze;

static void look(const EcClips *self, float *patch, const float *frame, const Gaze *gaze)
{
    const gsize side = self->side;
    for (guint r = 0; r < self->params.size; r++) {
        /* In 16.16 fixed point, less the tap before. */
        gint32 x = (gint32)((gaze->x + (float)r * gaze->down[0] - 1) * 0x1p16F + 0.5F);
        gint32 y = (gint32)((gaze->y + (float)r * gaze->down[1] - 1) * 0x1p16F + 0.5F);
        const gint32 step_x = (gint32)lrintf(gaze->across[0] * 0x1p16F);
        const gint32 step_y = (gint32)lrintf(gaze->across[1] * 0x1p16F);
        for (guint c = 0; c < self->params.size; c++, x += step_x, y += step_y) {
            const float *corner = frame + (y >> 16) * side + (x >> 16);
            const Quad down = self->weights[((y & 0xffff) * PHASES + 0x8000) >> 16];
            const Quad sum =
                (*(const Quad *)corner * down[0] + *(const Quad *)(corner + side) * down[1] +
                 *(const Quad *)(corner + 2 * side) * down[2] +
                 *(const Quad *)(corner + 3 * side) * down[3]) *
                self->weights[((x & 0xffff) * PHASES + 0x8000) >> 16];
            *patch++ = (sum[0] + sum[2]) + (sum[1] + sum[3]);
        }
    }
}

/* A place that moves evenly, folded back and forth into [0, LEEWAY]. */
static float fold(double place)
{
    return (float)fabs(remainder(place, 2 * LEEWAY));
}

void ec_clips_view(const EcClips *self, EffcodeMatrix patches, double drift, guint32 seed)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(seed);
    const Clip *clip = &self->kept[g_rand_int_range(rand, 0, (gint32)self->n_kept)];
    const double turns = drift > 0 ? g_rand_double_range(rand, 0, 4) : 0;
    const double angle = G_PI_2 * (g_rand_double(rand) < TILTED ? turns : floor(turns));
    const float mirror = drift > 0 && g_rand_boolean(rand) ? -1 : 1;
    const double speed = 3 * drift * pow(g_rand_double(rand), 2); /* mostly slow */
    const double heading = g_rand_double_range(rand, 0, 2 * G_PI);
    const gint32 start[2] = {g_rand_int_range(rand, 0, 2 * LEEWAY),
                             g_rand_int_range(rand, 0, 2 * LEEWAY)};

    /* An upright patch that is at rest lies on whole pixels. At any angle it is within the taps. */
    const gboolean has_leeway = self->params.n_frames > 1;
    const float half = (float)(self->params.size - 1) / 2;
    const float middle = ceilf((float)(G_SQRT2 - 1) * half + 1.01F) + half;
    Gaze gaze = {.across = {mirror * (float)cos(angle), mirror * (float)sin(angle)},
                 .down = {(float)-sin(angle), (float)cos(angle)}};
    for (guint t = 0; t < patches.rows; t++) {
        gaze.x = middle - half * (gaze.across[0] + gaze.down[0]) +
                 (has_leeway ? fold(start[0] + speed * cos(heading) * t) : 0);
        gaze.y = middle - half * (gaze.across[1] + gaze.down[1]) +
                 (has_leeway ? fold(start[1] + speed * sin(heading) * t) : 0);
        look(self, effcode_matrix_row(patches, t),
             effcode_matrix_row(clip->frames, MIN(t, clip->n_recorded - 1)), &gaze);
    }
    if (clip->is_adapted) {
        g_autofree float *memory = g_memdup2(patches.data, patches.columns * sizeof(float));
        filter_in_time(patches, memory, -1);
    }
}
