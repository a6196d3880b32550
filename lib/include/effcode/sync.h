/* Recordings of one scene by separate devices, brought onto the first one's clock.
 *
 * When each device started and how fast its clock ran are found from the sound alone. The
 * recordings are then read as one, with their channels stacked in order, at the first's rate and
 * for the first's length. Each is read several times, and memory does not grow with its length.
 *
 * Thread safety: one thread at a time per set. The recordings are read on the caller's thread. */
#pragma once

#include <effcode/audio-stream.h>

G_BEGIN_DECLS

#define EFFCODE_MAX_OFFSET 90.0 /* seconds between the starts, in either order */
#define EFFCODE_MAX_DRIFT 250.0 /* ppm between the clocks */

/* Sound that can be read more than once. */
typedef struct {
    const char *name; /* for messages */
    guint rate;       /* Hz, as the device states it */
    guint n_channels;
    gboolean unused; /* it is not read, and its channels are silent; the first is always used */
    /* Fills [max_frames, n_channels]. Returns how many frames, 0 at the end, or -1 on failure. */
    gssize (*read)(gpointer data, float *frames, gsize max_frames, GError **error);
    /* Goes back to the first frame. */
    gboolean (*rewind)(gpointer data, GError **error);
    gpointer data;
} EffcodeRecording;

/* A device's clock, by the first's. Both are exactly 0 for tracks of one recorder, whose samples
 * then pass unchanged if the rates are equal: the time that sound takes between microphones is not
 * an offset, nor is a talker's movement drift. */
typedef struct {
    double offset; /* seconds by which it started later */
    double drift;  /* ppm by which it runs faster */
} EffcodeClock;

/* Frames from `first` up to `end`. */
typedef struct {
    guint64 first;
    guint64 end;
} EffcodeSpan;

typedef struct EffcodeSync EffcodeSync;

/* Finds the clocks. `recordings` is copied, but not what it points to. `n_threads` of 0 is one per
 * core. Refuses a recording that shares no sound with the first, unless it is evidently a dead
 * track of the same recorder. */
EFFCODE_API EffcodeSync *effcode_sync_new(const EffcodeRecording *recordings, guint n_recordings,
                                          guint n_threads, GError **error);
EFFCODE_API void effcode_sync_free(EffcodeSync *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EffcodeSync, effcode_sync_free)

EFFCODE_API EffcodeClock effcode_sync_get_clock(const EffcodeSync *self, guint recording);

/* In frames: the first recording's. */
EFFCODE_API guint64 effcode_sync_get_length(const EffcodeSync *self);

/* Where all the devices run. It is not empty. Outside it, the channels of some are silent, and a
 * separator would learn from that and make noise of the rest: use effcode_sync_bypass() there. */
EFFCODE_API EffcodeSpan effcode_sync_get_shared(const EffcodeSync *self);

/* Fills [max_frames, all channels], and less only at the end. Returns how many frames, or -1. */
EFFCODE_API gssize effcode_sync_read(EffcodeSync *self, float *frames, gsize max_frames,
                                     GError **error);
EFFCODE_API gboolean effcode_sync_rewind(EffcodeSync *self, GError **error);

/* Stands in for separation: each of `sources`, [n_frames, n_sources], gets an equal part of
 * `channel` of the `frames` that were read, so that they still add up to it. */
EFFCODE_API void effcode_sync_bypass(const EffcodeSync *self, const float *frames, guint channel,
                                     float *sources, guint n_sources, gsize n_frames);

/* Fades separated `sources`, which begin at frame `position`, into those equal parts at the ends of
 * the shared span, so that the change makes no click. */
EFFCODE_API void effcode_sync_blend(const EffcodeSync *self, guint64 position, float *sources,
                                    guint n_sources, gsize n_frames);

G_END_DECLS
