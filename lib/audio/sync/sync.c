#include <effcode/sync.h>

#include <effcode/error.h>
#include <math.h>
#include <string.h>

#include "audio/sync/clock.h"
#include "audio/sync/tap.h"
#include "kernels/signal.h"

#define BLOCK_FRAMES 4096

/* Seconds. Less sound than this may fail to show that it is shared. */
#define TOO_SHORT 2.0

/* Seconds: the fade at an end of the shared span, and what a device may lack without making one. */
#define FADE 0.005
#define SLACK 0.002

typedef struct {
    EffcodeRecording recording;
    EcSurvey survey;
    EffcodeClock clock;
    EcTap *tap; /* NULL if it is unused */
} Device;

struct EffcodeSync {
    Device *devices;
    guint n_devices;
    guint n_channels;
    EffcodeSpan shared;
    guint64 position;
    float *block; /* [BLOCK_FRAMES, n_channels] */
};

static gboolean check_shapes(EffcodeSync *self, GError **error)
{
    guint64 n_channels = 0;
    for (guint i = 0; i < self->n_devices; i++) {
        const EffcodeRecording *recording = &self->devices[i].recording;
        if (recording->rate == 0 || recording->rate > EFFCODE_MAX_RATE ||
            recording->n_channels == 0) {
            g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_INPUT,
                        "'%s' has %u channels at %u Hz; it needs one or more, at 1 to %d Hz",
                        recording->name, recording->n_channels, recording->rate, EFFCODE_MAX_RATE);
            return FALSE;
        }
        n_channels += recording->n_channels;
    }
    if (n_channels == 0 || n_channels > EFFCODE_MAX_CHANNELS) {
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_LIMIT,
                    "The recordings have %" G_GUINT64_FORMAT " channels in all, not 1 to %d",
                    n_channels, EFFCODE_MAX_CHANNELS);
        return FALSE;
    }
    self->n_channels = n_channels;
    return TRUE;
}

/* A dead track cannot show where it belongs. Its rate and its length to the frame can, if there is
 * something to separate without it. */
static gboolean is_dead_track(const EffcodeSync *self, const Device *device)
{
    guint n_lively = 0;
    gboolean has_twin = FALSE;
    for (guint i = 0; i < self->n_devices; i++) {
        const Device *other = &self->devices[i];
        n_lively += other->survey.lively ? other->recording.n_channels : 0;
        has_twin = has_twin ||
                   (other->survey.lively && ec_survey_is_twin(&device->survey, &other->survey));
    }
    return !device->survey.lively && has_twin && n_lively >= 2;
}

/* The device that the others are compared with: the first, or if that is dead, its twin. */
static const Device *find_anchor(const EffcodeSync *self)
{
    const Device *first = self->devices;
    const Device *anchor = first;
    if (is_dead_track(self, first)) {
        while (!anchor->survey.lively || !ec_survey_is_twin(&anchor->survey, &first->survey))
            anchor++;
    }
    return anchor;
}

static gboolean find_clock(const EffcodeSync *self, const Device *anchor, Device *device,
                           EcWorkers *workers, GError **error)
{
    EcLag lag;
    if (!ec_lag_find(&lag, &anchor->survey, &device->survey, workers, error))
        return FALSE;
    if (lag.found)
        return ec_clock_find(&device->clock, &anchor->survey, &device->survey, lag, workers, error);
    if (ec_survey_is_twin(&device->survey, &anchor->survey) &&
        (is_dead_track(self, device) || ec_survey_duration(&device->survey) < TOO_SHORT))
        return TRUE;
    g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_INPUT,
                "'%s' and '%s' share no sound. Several inputs must be recordings of one scene, "
                "started within %.0f s of each other",
                anchor->recording.name, device->recording.name, EFFCODE_MAX_OFFSET);
    return FALSE;
}

static gboolean find_clocks(EffcodeSync *self, guint n_threads, GError **error)
{
    for (Device *device = self->devices; device < self->devices + self->n_devices; device++) {
        if (!device->recording.unused && !ec_survey(&device->survey, &device->recording, error))
            return FALSE;
    }
    g_autoptr(EcWorkers) workers = ec_workers_new(n_threads);
    const Device *anchor = find_anchor(self);
    for (Device *device = self->devices + 1; device < self->devices + self->n_devices; device++) {
        if (!device->recording.unused && device != anchor &&
            !find_clock(self, anchor, device, workers, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean find_shared(EffcodeSync *self, GError **error)
{
    const double rate = self->devices[0].recording.rate;
    const double duration = ec_survey_duration(&self->devices[0].survey);
    const Device *last_in = self->devices;
    const Device *first_out = self->devices;
    double end = duration;
    for (const Device *device = self->devices; device < self->devices + self->n_devices; device++) {
        if (device->recording.unused)
            continue;
        if (device->clock.offset > last_in->clock.offset)
            last_in = device;
        if (ec_clock_end(device->clock, &device->survey) < end) {
            end = ec_clock_end(device->clock, &device->survey);
            first_out = device;
        }
    }
    const double start = last_in->clock.offset;
    self->shared.first = start > SLACK ? (guint64)ceil(start * rate) : 0;
    self->shared.end =
        end < duration - SLACK ? (guint64)(MAX(end, 0) * rate) : effcode_sync_get_length(self);
    if (self->shared.first < self->shared.end)
        return TRUE;
    g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_INPUT,
                "'%s' ends before '%s' starts: leave one of them out", first_out->recording.name,
                last_in->recording.name);
    return FALSE;
}

EffcodeSync *effcode_sync_new(const EffcodeRecording *recordings, guint n_recordings,
                              guint n_threads, GError **error)
{
    g_autoptr(EffcodeSync) self = g_new0(EffcodeSync, 1);
    self->devices = g_new0(Device, n_recordings);
    self->n_devices = n_recordings;
    for (guint i = 0; i < n_recordings; i++) {
        self->devices[i].recording = recordings[i];
        self->devices[i].recording.unused = i > 0 && recordings[i].unused;
    }
    if (!check_shapes(self, error) || !find_clocks(self, n_threads, error) ||
        !find_shared(self, error) || !effcode_sync_rewind(self, error))
        return NULL;
    self->block = g_new(float, (gsize)BLOCK_FRAMES * self->n_channels);
    return g_steal_pointer(&self);
}

void effcode_sync_free(EffcodeSync *self)
{
    for (guint i = 0; i < self->n_devices; i++)
        g_clear_pointer(&self->devices[i].tap, ec_tap_free);
    g_free(self->devices);
    g_free(self->block);
    g_free(self);
}

EffcodeClock effcode_sync_get_clock(const EffcodeSync *self, guint recording)
{
    g_return_val_if_fail(recording < self->n_devices, (EffcodeClock){0});
    return self->devices[recording].clock;
}

guint64 effcode_sync_get_length(const EffcodeSync *self)
{
    return self->devices[0].survey.n_frames;
}

EffcodeSpan effcode_sync_get_shared(const EffcodeSync *self)
{
    return self->shared;
}

gboolean effcode_sync_rewind(EffcodeSync *self, GError **error)
{
    self->position = 0;
    for (Device *device = self->devices; device < self->devices + self->n_devices; device++) {
        if (device->recording.unused)
            continue;
        g_clear_pointer(&device->tap, ec_tap_free);
        device->tap = ec_tap_new(&device->recording, EC_ALL_CHANNELS, device->clock,
                                 self->devices[0].recording.rate, error);
        if (device->tap == NULL)
            return FALSE;
    }
    return TRUE;
}

static gboolean read_block(EffcodeSync *self, float *frames, gsize n_frames, GError **error)
{
    for (const Device *device = self->devices; device < self->devices + self->n_devices; device++) {
        const gsize width = device->recording.n_channels;
        if (device->tap == NULL)
            memset(self->block, 0, n_frames * width * sizeof(float));
        else if (!ec_tap_read(device->tap, self->block, n_frames, error))
            return FALSE;
        for (gsize c = 0; c < width; c++) {
            for (gsize t = 0; t < n_frames; t++)
                frames[t * self->n_channels + c] = self->block[t * width + c];
        }
        frames += width;
    }
    return TRUE;
}

gssize effcode_sync_read(EffcodeSync *self, float *frames, gsize max_frames, GError **error)
{
    const gsize count = MIN(max_frames, effcode_sync_get_length(self) - self->position);
    for (gsize done = 0; done < count; done += BLOCK_FRAMES) {
        if (!read_block(self, frames + done * self->n_channels, MIN(count - done, BLOCK_FRAMES),
                        error))
            return -1;
    }
    self->position += count;
    return (gssize)count;
}

void effcode_sync_bypass(const EffcodeSync *self, const float *frames, guint channel,
                         float *sources, guint n_sources, gsize n_frames)
{
    g_return_if_fail(channel < self->n_channels);
    /* Backwards, since the parts spread over the place of the samples. */
    ec_signal_kernels()->gather(sources, frames + channel, self->n_channels, 0, n_frames);
    for (gsize t = n_frames; t-- > 0;) {
        const float part = sources[t] / (float)n_sources;
        for (guint n = 0; n < n_sources; n++)
            sources[t * n_sources + n] = part;
    }
}

void effcode_sync_blend(const EffcodeSync *self, guint64 position, float *sources, guint n_sources,
                        gsize n_frames)
{
    const double length = FADE * self->devices[0].recording.rate;
    const double first = self->shared.first > 0 ? (double)self->shared.first : -INFINITY;
    const double end =
        self->shared.end < effcode_sync_get_length(self) ? (double)self->shared.end : INFINITY;
    for (gsize t = 0; t < n_frames; t++, sources += n_sources) {
        const double place = (double)(position + t) + 0.5;
        const double inside = MIN(place - first, end - place);
        if (inside >= length)
            continue;
        float part = 0;
        for (guint n = 0; n < n_sources; n++)
            part += sources[n] / (float)n_sources;
        for (guint n = 0; n < n_sources; n++)
            sources[n] = part + (sources[n] - part) * (float)(MAX(inside, 0) / length);
    }
}
