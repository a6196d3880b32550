/* A layer: a filter or an analyser of video, which may learn from what passes.
 *
 * A filter changes each frame's picture, and an analyser attaches features to it. Every kind of
 * layer has the verbs that are here; its own header has its params. Push frames, pull those that
 * are ready, and at the end drain and pull the rest. One comes out for each that went in, in order.
 *
 *     EffcodeVideoWhitenerParams params = effcode_video_whitener_defaults();
 *     g_autoptr(EffcodeLayer) layer = effcode_layer_new(&params.layer, &error);
 *
 * A layer reads the pixels or one feature. If the frames lack that feature, the layer makes it by
 * itself: with the model that its own was learned after, or else as its kind does by default.
 *
 * The output depends on the frames and settings alone, not on the number of threads.
 *
 * Thread safety: one thread at a time per layer, but any may get its model meanwhile. */
#pragma once

#include <effcode/frame.h>
#include <effcode/setting.h>

G_BEGIN_DECLS

#define EFFCODE_MAX_FRAME_SIDE 16384
#define EFFCODE_MAX_FRAME_PIXELS (1U << 26)

/* A frame of EFFCODE_SOURCE_SAMPLES has no picture. Its features are [n, 1, dimensions], where n
 * may differ from one frame to the next. */
#define EFFCODE_SAMPLES "samples"
/* A second array, for the kinds that learn from two: labels, another view, or noise. */
#define EFFCODE_PARTNER "partner"

typedef enum {
    EFFCODE_SOURCE_VIDEO,
    EFFCODE_SOURCE_STILLS,  /* pictures that have nothing to do with each other */
    EFFCODE_SOURCE_SAMPLES, /* each frame is the next block of a series of vectors */
} EffcodeSource;

/* How a stream that cannot be kept waiting is keeping up. */
typedef enum {
    EFFCODE_PACE_EASY,
    EFFCODE_PACE_BEHIND, /* learning is shed */
    EFFCODE_PACE_LATE,   /* and so is precision */
} EffcodePace;

typedef struct EffcodeLayerKind EffcodeLayerKind;

/* The first member of each kind's params. Pointers are read only during effcode_layer_new(). */
typedef struct {
    const EffcodeLayerKind *kind;
    gboolean learn;  /* keep adapting */
    double memory;   /* seconds of the past that the statistics cover; may be INFINITY */
    double latency;  /* ms of look-ahead. By default -1: short if live, else what works best */
    guint n_threads; /* 0 is one per core */
    guint32 seed;
    const char *input;         /* the feature to read; by default the model's, or the kind's */
    const EffcodeModel *model; /* to start from, or NULL */
    const EffcodeModel *after; /* what makes the input if the frames lack it, or NULL */
    guint64 chosen;            /* bit i: setting i was chosen, even if it is at its default */

    EffcodeSource source;
    double frame_rate; /* frames a second, or 0 if it is not known */
    gboolean live;     /* from a device or a pipe, not from a file */
    /* Frames come at the pace of a clock. Pushing then never waits for an update of the model: one
     * that is late takes effect late. */
    gboolean real_time;
    /* Only the model is wanted, and the same frames can be pushed again. They may come out bare. */
    gboolean batch;
    gboolean keeps_picture; /* a filter attaches what it has, and leaves the picture alone */
} EffcodeLayerParams;

struct EffcodeLayerKind {
    const char *name; /* the kind of its models */
    const char *summary;
    gboolean is_filter;
    gboolean takes_any_model; /* it draws on the models of other kinds, and has none of its own */
    const char *attaches;     /* its main feature, or NULL */
    const EffcodeSetting *settings; /* beyond those of every layer, up to one without a name */
    const EffcodeLayerParams *defaults;
    gsize params_size;
    const EffcodeLayerKind *fallback; /* makes the input if none is there; NULL takes the pixels */

    /* Private. */
    const char *const *reads; /* by default the latest of these, up to a NULL; "*" is any */
    void (*tune_fallback)(EffcodeLayerParams *params); /* changes its defaults; may be NULL */
    const struct EcLayerClass *on_frames;              /* NULL if it takes none */
    const struct EcLayerClass *on_samples;             /* the same */
};

/* Every kind, up to a NULL. */
EFFCODE_API const EffcodeLayerKind *const *effcode_layer_kinds(void);

/* NULL if there is none of that name. */
EFFCODE_API const EffcodeLayerKind *effcode_layer_kind_find(const char *name);

/* The kind's whole params struct, at its defaults. Free it with g_free(). */
EFFCODE_API EffcodeLayerParams *effcode_layer_params_new(const EffcodeLayerKind *kind);

/* Sets one of the kind's settings, and marks it as chosen. */
EFFCODE_API void effcode_layer_params_choose(EffcodeLayerParams *self,
                                             const EffcodeSetting *setting, double value);

typedef struct EffcodeLayer EffcodeLayer;

EFFCODE_API EffcodeLayer *effcode_layer_new(const EffcodeLayerParams *params, GError **error);
EFFCODE_API void effcode_layer_free(EffcodeLayer *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EffcodeLayer, effcode_layer_free)

/* Takes the frame, and frees it on failure. Its size and format may differ from the last one's. */
EFFCODE_API gboolean effcode_layer_push(EffcodeLayer *self, EffcodeFrame *frame, GError **error);

/* The next frame that is ready, or NULL. */
EFFCODE_API EffcodeFrame *effcode_layer_pull(EffcodeLayer *self);

/* For a break in the signal: all that was pushed becomes ready, and learning goes on at its pace.
 */
EFFCODE_API gboolean effcode_layer_interrupt(EffcodeLayer *self, GError **error);

/* For the end of the signal: the same, and the model takes in the last of it. More may follow. */
EFFCODE_API gboolean effcode_layer_drain(EffcodeLayer *self, GError **error);

/* Drops the frames, ready or not, and keeps the model. For seeks. */
EFFCODE_API void effcode_layer_flush(EffcodeLayer *self);

/* After a drain with `batch`: whether the model needs another pass over the same frames. */
EFFCODE_API gboolean effcode_layer_wants_more(const EffcodeLayer *self);

/* Takes `learn`, `frame_rate`, and the chosen settings that may change at any time, if they are in
 * range. */
EFFCODE_API void effcode_layer_update(EffcodeLayer *self, const EffcodeLayerParams *params);

EFFCODE_API void effcode_layer_set_pace(EffcodeLayer *self, EffcodePace pace);

/* The most frames that it holds back. This grows if it turns out to have to make its input. */
EFFCODE_API guint effcode_layer_get_delay(const EffcodeLayer *self);

/* A reference to the model as it is now, with its settings and the models of its input. NULL while
 * there is nothing worth saving. */
EFFCODE_API EffcodeModel *effcode_layer_get_model(EffcodeLayer *self);

/* Something that the user should know, or NULL. Each is given once. Free it with g_free(). */
EFFCODE_API char *effcode_layer_take_warning(EffcodeLayer *self);

G_END_DECLS
