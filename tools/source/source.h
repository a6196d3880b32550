/* The frames of whatever the user names: video, images, folders of them, sound, or .npy arrays.
 *
 *     g_autoptr(Source) source = source_open(inputs, &options, error);
 *     EffcodeFrame *frame = NULL;
 *     while (source_read(source, &frame, error) && frame != NULL)
 *         ...
 *
 * To run a layer over it, see flow.h. Inputs follow each other, each after a gap. Pictures are
 * upright. */
#pragma once

#include <effcode/layer.h>
#include <effcode/npy.h>

/* What the second input of a kind is to the first. */
typedef enum {
    PARTNER_VIEW,   /* a row for each sample */
    PARTNER_LABELS, /* the same, from an array or a text file, as numbers of classes from 0 */
    PARTNER_PAIRS,  /* the same, with two labels on each line of text */
    PARTNER_NOISE,  /* of any length */
} PartnerRole;

/* All zero will do. */
typedef struct {
    const char *holds;   /* what arrays hold: "pixels" or a feature; or "sound". NULL guesses */
    const char *feature; /* the guess for an array of many channels, if not "codes" */
    const EffcodeModel *makers; /* a chain with the model that made a stored feature, or NULL */
    double white;               /* the value of white in arrays of images; 0 guesses */
    double frame_rate; /* above 0, images and arrays are the frames of a video at this rate */
    gboolean stills;   /* no picture follows from the one before */

    const char *partner; /* a file, or NULL. After frames it is just one more input */
    PartnerRole partner_role;
    gboolean writable; /* a filter is to paint on the pictures */
    gboolean rewinds;  /* a pipe is then first copied to a temporary file */
    guint n_threads;   /* for decoding; 0 is one per core */
} SourceOptions;

/* How an array keeps its images. */
typedef struct {
    guint rank;         /* 0 if they are from no array */
    gboolean is_single; /* it has no axis of frames */
    EffcodeNpyType type;
    double white;
} StoredImages;

typedef struct {
    EffcodeSource type;
    double frame_rate;    /* or 0 */
    double length;        /* the frames or samples to expect, or 0 */
    gsize n_dimensions;   /* of a sample */
    const char *feature;  /* what the frames have in place of a picture, or NULL; interned */
    gboolean has_partner; /* which is the last of the files */
    StoredImages stored;
} SourceInfo;

typedef struct Source Source;

/* The latest model of a chain that attaches the feature, or NULL. Either may be NULL. */
const EffcodeModel *source_find_maker(const EffcodeModel *chain, const char *feature);

/* Looks at every input, so that a wrong one is refused before any work is done. */
Source *source_open(const char *const *paths, const SourceOptions *options, GError **error);
void source_free(Source *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Source, source_free)

const SourceInfo *source_get_info(const Source *self);

/* The files, with those of folders, up to a NULL. For outputs_new(). */
const char *const *source_get_files(const Source *self);

/* The number of the file that gave frame `index`, which has been read. Any thread may ask. */
guint source_find_file(const Source *self, gsize index);

/* Tells a layer that is to be made what it will get. */
void source_describe(const Source *self, EffcodeLayerParams *params);

/* Gives the next frame, or NULL at the end. */
gboolean source_read(Source *self, EffcodeFrame **frame, GError **error);

/* Goes back to the start, if `rewinds` was asked for. */
void source_rewind(Source *self);
