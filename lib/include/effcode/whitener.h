/* Whitening of audio: the output's channels are uncorrelated and equally loud.
 *
 * Thread safety: one thread at a time per whitener. */
#pragma once

#include <effcode/audio-stream.h>

G_BEGIN_DECLS

typedef enum {
    EFFCODE_WHITENER_ZCA,      /* each output as like its input channel as can be */
    EFFCODE_WHITENER_PCA,      /* principal components, the strongest first */
    EFFCODE_WHITENER_CHOLESKY, /* each channel less what the earlier ones predict of it */
    EFFCODE_WHITENER_RANDOM,   /* a random rotation of the principal components */
    EFFCODE_WHITENER_SPECTRAL, /* ZCA at each frequency, which also flattens the spectrum */
} EffcodeWhitenerMethod;

typedef struct {
    EffcodeAudioParams stream;
    EffcodeWhitenerMethod method;
    guint n_components; /* 0 is one per input channel */
    double level;       /* RMS of each output */
    const char *model;  /* a model file to start from, or NULL; read only during _new() */
} EffcodeWhitenerParams;

typedef struct EffcodeWhitener EffcodeWhitener;

EFFCODE_API EffcodeWhitenerParams effcode_whitener_defaults(void);

/* `params` may be NULL for the defaults. */
EFFCODE_API EffcodeWhitener *effcode_whitener_new(const EffcodeWhitenerParams *params,
                                                  EffcodeAudioInput input, GError **error);
EFFCODE_API void effcode_whitener_free(EffcodeWhitener *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EffcodeWhitener, effcode_whitener_free)

/* The stream to feed and read. It belongs to the whitener. */
EFFCODE_API EffcodeAudioStream *effcode_whitener_get_stream(EffcodeWhitener *self);

G_END_DECLS
