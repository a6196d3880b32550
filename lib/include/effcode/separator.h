/* Blind separation of the sources that several microphones hear.
 *
 * Thread safety: one thread at a time per separator. */
#pragma once

#include <effcode/audio-stream.h>

G_BEGIN_DECLS

#define EFFCODE_MAX_LAGS 256

typedef enum {
    EFFCODE_SEPARATOR_AUTO,  /* ICA or ROOM, whichever separates this stream better */
    EFFCODE_SEPARATOR_AMUSE, /* mixes without delay, by one lagged covariance */
    EFFCODE_SEPARATOR_SOBI,  /* mixes without delay, by many covariances */
    EFFCODE_SEPARATOR_ICA,   /* mixes without delay, by independence */
    EFFCODE_SEPARATOR_ROOM,  /* mixes with delays and echoes */
} EffcodeSeparatorMethod;

/* Where each source is heard. */
typedef enum {
    /* At the first microphone, unless it is clearly strongest at another, as with a microphone per
     * talker. The outputs then follow the microphones' order. */
    EFFCODE_REFERENCE_AUTO,
    EFFCODE_REFERENCE_FIRST, /* at the first usable microphone */
} EffcodeReference;

/* Values of `select` beside a source's number. */
#define EFFCODE_SELECT_ALL (-1)
#define EFFCODE_SELECT_SPEAKING (-2)

typedef struct {
    EffcodeAudioParams stream;
    EffcodeSeparatorMethod method;
    guint n_sources; /* 0 is the model's number, or else one per microphone */
    EffcodeReference reference;
    int select;                       /* anything but EFFCODE_SELECT_ALL gives one output channel */
    guint n_mics;                     /* 0 uses every channel */
    guint mics[EFFCODE_MAX_CHANNELS]; /* channels to use, from 0 */
    guint n_lags;                     /* 0 leaves the choice to the method */
    guint lags[EFFCODE_MAX_LAGS];     /* in samples, for AMUSE and SOBI */
    const char *model; /* a model file to start from, or NULL; read only during _new() */
} EffcodeSeparatorParams;

/* How separation has gone so far. */
typedef struct {
    EffcodeSeparatorMethod method; /* in use now; AUTO until something is learned */
    guint n_sources;
    guint heard_at[EFFCODE_MAX_CHANNELS]; /* the input channel at which each source is heard */
    double contrast;     /* dB: a blind estimate of how far apart the outputs are */
    const char *problem; /* NULL, or why separation has evidently failed and what to try */
    /* NULL, or the channels that are left out as dead, duplicates, mixdowns or noise, and why.
     * Outputs for which no microphone is then left are silent. The pointer changes only with the
     * text, and like the others it lasts as long as the process. */
    const char *left_out;
    /* NULL, or `left_out` if there have never been two usable channels, or as many as the sources
     * that were asked for. At the end of a recording, that is an error. */
    const char *refusal;
    /* [source][microphone], in the order of `mics`: the seconds by which the source's direct sound
     * comes later there than where it is heard. Zero until it is known, which takes watching. */
    float delays[EFFCODE_MAX_CHANNELS][EFFCODE_MAX_CHANNELS];
    guint n_mics;
} EffcodeSeparatorStatus;

/* The sources over a stretch of the output, whichever of them are selected. */
typedef struct {
    guint n_sources;
    double powers[EFFCODE_MAX_CHANNELS]; /* mean squares */
    /* At some time in it. Neither steady background nor another talker's leakage counts, and a
     * pause of under 0.35 s does. This does not tell speech from other sounds that come and go. */
    gboolean speaking[EFFCODE_MAX_CHANNELS];
} EffcodeVoices;

typedef struct EffcodeSeparator EffcodeSeparator;

EFFCODE_API EffcodeSeparatorParams effcode_separator_defaults(void);

/* The name that users type, or NULL for a value past the last method. */
EFFCODE_API const char *effcode_separator_method_name(EffcodeSeparatorMethod method);

/* `params` may be NULL for the defaults. Refuses mono, more sources than microphones, and a model
 * that does not fit the input. */
EFFCODE_API EffcodeSeparator *effcode_separator_new(const EffcodeSeparatorParams *params,
                                                    EffcodeAudioInput input, GError **error);
EFFCODE_API void effcode_separator_free(EffcodeSeparator *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EffcodeSeparator, effcode_separator_free)

/* The stream to feed and read. It belongs to the separator. */
EFFCODE_API EffcodeAudioStream *effcode_separator_get_stream(EffcodeSeparator *self);

/* Changes from one mono choice to another, with a short fade. */
EFFCODE_API gboolean effcode_separator_select(EffcodeSeparator *self, int select, GError **error);

EFFCODE_API EffcodeSeparatorStatus effcode_separator_get_status(const EffcodeSeparator *self);

/* Starts or stops measuring the sources' voices and delays. It is off at first, as it takes time.
 */
EFFCODE_API void effcode_separator_set_watching(EffcodeSeparator *self, gboolean watching);

/* Covers what has been read from the stream, while watching, since the last call. */
EFFCODE_API EffcodeVoices effcode_separator_take_voices(EffcodeSeparator *self);

G_END_DECLS
