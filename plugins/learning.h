/* The properties of every element that learns, whatever its medium, and the rules for saving its
 * model. An element embeds an EcLearning, so it is free to choose its parent class. */
#pragma once

#include <gst/gst.h>
#include <stdatomic.h>

#define EC_PARAM_WHILE_STOPPED                                                                     \
    (G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_READY)
#define EC_PARAM_ANY_TIME (G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_PLAYING)

/* The class that installs these numbers its own properties from here on. */
#define EC_LEARNING_N_PROPERTIES 11

/* The library's settings, whose defaults depend on the medium. */
typedef struct {
    gboolean learn;
    double memory; /* s */
    guint n_threads;
    guint seed;
} EcLearningSettings;

/* Writes the element's model. Returns TRUE if it did, or if there is none yet. It runs beside
 * the streaming thread. */
typedef gboolean (*EcSaveFunc)(GstElement *element, const char *path, GError **error);

typedef struct {
    /* Properties, guarded by the element's object lock. */
    EcLearningSettings settings;
    char *model;
    char *save_model;
    double save_interval; /* s */
    gboolean overwrite;
    gboolean post_messages;
    GstClockTime interval;

    /* The run. These stay as they are while there is a saver. */
    char *destination; /* save_model, as it was when it was checked */
    GstElement *element;
    EcSaveFunc save;
    GThread *saver; /* so that a slow disk does not hold up the stream */

    atomic_bool unsaved; /* data has passed since ec_learning_save() */
    GMutex saving;       /* held during a save; guards `ending` */
    GCond woken;
    gboolean ending;
} EcLearning;

void ec_learning_install_properties(GObjectClass *class, EcLearningSettings defaults);
void ec_learning_init(EcLearning *self, EcLearningSettings defaults);
void ec_learning_clear(EcLearning *self);

/* `latency`, in ms, which the element installs and keeps by itself. */
GParamSpec *ec_latency_property_new(double most, double usual);

/* Call these with the object lock held, for an `id` below EC_LEARNING_N_PROPERTIES. */
void ec_learning_set_property(EcLearning *self, guint id, const GValue *value);
void ec_learning_get_property(const EcLearning *self, guint id, GValue *value);

/* Posts an error and returns FALSE if `save-model` may not or cannot be written. */
gboolean ec_learning_start(EcLearning *self, GstElement *element);

/* From here on, the model is saved at intervals. A failure is one warning. */
void ec_learning_begin_saving(EcLearning *self, GstElement *element, EcSaveFunc save);

/* Notes that data has passed. */
static inline void ec_learning_advance(EcLearning *self)
{
    self->unsaved = TRUE;
}

/* Saves now, if data has passed since the last time. A failure is an error. */
void ec_learning_save(EcLearning *self);

/* The same, for the last time. */
void ec_learning_end_saving(EcLearning *self);

/* Posts an error from the library under the nearest of GStreamer's codes. */
void ec_post_error(GstElement *element, const GError *error);
