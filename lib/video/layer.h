/* What a kind of layer implements, and what it can call.
 *
 * The base checks the settings, finds or makes the input, holds the frames, tells when the signal
 * breaks, runs updates beside the stream, and adds the settings to the model. */
#pragma once

#include <effcode/layer.h>

#include "core/errand.h"
#include "core/model.h"
#include "core/workers.h"
#include "video/continuity.h"

/* For the `layer` member of a kind's defaults. */
#define EC_LAYER_DEFAULTS(own_kind, seconds_of_memory)                                             \
    {                                                                                              \
        .kind = (own_kind), .learn = TRUE, .memory = (seconds_of_memory), .latency = -1            \
    }

/* Begins a row of a kind's settings: EC_SETTING(Params, member, COUNT, "name", "summary"). */
#define EC_SETTING(Params, member, setting_type, setting_name, setting_summary)                    \
    .name = (setting_name), .summary = (setting_summary), .type = EFFCODE_SETTING_##setting_type,  \
    .offset = offsetof(Params, member)

/* What a layer gets when it reads the picture. */
typedef enum {
    EC_PIXELS_LUMA, /* [height, width, 1] */
    EC_PIXELS_RGB,  /* [height, width, 3] */
    EC_PIXELS_NONE, /* NULL: it reads the frame's picture by itself */
} EcPixels;

/* Only `size` and `feed` are needed. */
typedef struct EcLayerClass {
    gsize size; /* of the kind's struct, which begins with an EffcodeLayer and starts as zeros */

    /* Checks what the ranges of the settings cannot, takes in params->model if there is one, and
     * sets `delay` and `pixels`. */
    gboolean (*open)(EffcodeLayer *self, GError **error);
    /* Frees what it has, even if `open` failed. No update is running. */
    void (*close)(EffcodeLayer *self);

    /* Makes ready for input of this layout, or for this picture's format: before the first frame,
     * and whenever that changes. No frame is held, and no update is running. */
    gboolean (*start)(EffcodeLayer *self, const EffcodeFrame *frame, const EffcodeFeature *input,
                      GError **error);
    /* Takes a frame, which is now the newest held. Afterwards the oldest held frames past `delay`
     * are let go, so those must be finished. */
    void (*feed)(EffcodeLayer *self, EffcodeFrame *frame, const EffcodeFeature *input);
    /* The signal breaks off: finishes every held frame, and forgets them. It keeps what it has
     * learned. Under load this may come after every frame. */
    void (*interrupt)(EffcodeLayer *self);

    /* See ec_layer_begin_update(). `update` runs beside `start`-ed streaming, so it touches only
     * what was set aside for it, and not `workers`. `adopt` runs between frames, and publishes. */
    void (*update)(EffcodeLayer *self);
    void (*adopt)(EffcodeLayer *self);
    /* At a drain, while learning: takes in the last of the signal, publishes, and with `batch` may
     * set `wants_more`. No update is running. It fails only with `batch`, if nothing can be
     * learned.
     */
    gboolean (*conclude)(EffcodeLayer *self, GError **error);
} EcLayerClass;

struct EffcodeLayer {
    /* For the kind to read. */
    EffcodeLayerParams *params; /* the kind's whole struct, with the model's settings filled in */
    EcWorkers *workers;
    EcContinuity signal; /* of the frame that is being fed */
    double clock;        /* seconds of stream before that frame, over all signals */
    EffcodePace pace;
    GQueue held; /* of EffcodeFrame, the oldest first */

    /* For the kind to set. */
    guint delay; /* frames */
    EcPixels pixels;
    gboolean wants_more;

    /* Private. */
    const EcLayerClass *class;
    gboolean is_open;
    float most_value;      /* in its features; 0 if they need no check */
    const char *overflown; /* a feature that has passed that */
    EffcodeLayer *prelude; /* makes the input */
    GQueue ready;
    struct {
        const char *name; /* NULL until it has started */
        EffcodeLayout layout;
        EffcodePicture picture; /* for its format; the samples are gone */
        EffcodeModel *model;
    } input;
    EcErrand errand;
    double update_due;
    GHashTable *pools;   /* a feature's name to its EcPool */
    GPtrArray *warnings; /* all so far */
    guint n_warnings_taken;
    EffcodeModel *learned; /* as it was published */
    GMutex lock;           /* guards changes to `snapshot` */
    EffcodeModel *snapshot;
};

/* Whether to learn from the frame that is being fed. */
static inline gboolean ec_layer_learns(const EffcodeLayer *self)
{
    return self->params->learn && self->pace == EFFCODE_PACE_EASY;
}

/* The share of their weight that statistics keep over `seconds`. */
double ec_layer_get_retention(const EffcodeLayer *self, double seconds);

/* Frames of look-ahead, up to `best`, that `latency` allows. Live, its default is `live_ms`. */
guint ec_layer_choose_delay(const EffcodeLayer *self, double live_ms, guint best);

/* For `start`, before it allocates: whether there is room for about `n_floats` more, which count
 * its features. `remedy` may be empty. */
gboolean ec_layer_check_memory(const EffcodeFrame *frame, double n_floats, const char *remedy,
                               GError **error);

/* The features of one layer that are alive at once, beyond those of the frames that it holds. */
#define EC_FEATURES_IN_FLIGHT 2

/* A feature whose floats are to be filled: they are not cleared. */
EffcodeFeature *ec_layer_new_feature(EffcodeLayer *self, const char *name, EffcodeLayout layout);

/* Attaches it to a held frame, with its source and the current model. `notes` may be NULL or
 * floating. */
void ec_layer_attach(EffcodeLayer *self, EffcodeFrame *frame, EffcodeFeature *feature,
                     GVariant *notes);

/* Takes over a model, from ec_model_new() or loaded, as the current one. */
void ec_layer_publish(EffcodeLayer *self, EffcodeModel *model);

static inline gboolean ec_layer_is_updating(const EffcodeLayer *self)
{
    return !ec_errand_is_idle(&self->errand);
}

/* Runs the class's `update` beside the stream, and its `adopt` before the first frame that comes
 * `seconds` of stream later. A file waits for that; in real time it is put off until the update is
 * done. None may be running already. */
void ec_layer_begin_update(EffcodeLayer *self, double seconds);

/* Each distinct text reaches the user once. */
void ec_layer_warn(EffcodeLayer *self, const char *format, ...) G_GNUC_PRINTF(2, 3);
