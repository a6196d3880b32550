/* Whitening of audio: the output's channels are uncorrelated and equally loud.
 *
 * A dead or duplicate channel adds no direction to the signal, and none is made up for it: the
 * outputs then span only what is there. Silence of more than a second is not learned from.
 *
 * At levels up to 0.25 a limiter keeps the output within full scale. With a latency under a second,
 * or a fixed model on a live input, the gain may have been learned from something far quieter than
 * what comes. Then peaks are held to 10 times the level, and nothing under -87 dBFS is amplified.
 * Until there is a model, the first channels pass as they are.
 *
 * Thread safety: one thread at a time per whitener. */
#pragma once

#include <effcode/audio-stream.h>

G_BEGIN_DECLS

#define EFFCODE_MAX_LEVEL 1.0

typedef enum {
    EFFCODE_WHITENER_ZCA,      /* each output as like its input channel as can be */
    EFFCODE_WHITENER_PCA,      /* principal components, the strongest first */
    EFFCODE_WHITENER_CHOLESKY, /* each channel less what the earlier ones predict of it */
    EFFCODE_WHITENER_RANDOM,   /* a random rotation of the principal components */
    /* ZCA at each frequency, which also flattens the spectrum. If the latency is too short for
     * that, under some 30 ms, the error of a linear prediction, which is as white but turns the
     * phase. */
    EFFCODE_WHITENER_SPECTRAL,
} EffcodeWhitenerMethod;

typedef struct {
    EffcodeAudioParams stream;
    EffcodeWhitenerMethod method;
    guint n_components; /* 0 is one per input channel */
    double level;       /* RMS of each output */
    /* A model file to start from, or NULL; read only during _new(). Settings that are left at their
     * defaults take its values. */
    const char *model;
} EffcodeWhitenerParams;

typedef struct EffcodeWhitener EffcodeWhitener;

EFFCODE_API EffcodeWhitenerParams effcode_whitener_defaults(void);

/* The name that users type, or NULL for a value past the last method. */
EFFCODE_API const char *effcode_whitener_method_name(EffcodeWhitenerMethod method);

/* `params` may be NULL for the defaults. */
EFFCODE_API EffcodeWhitener *effcode_whitener_new(const EffcodeWhitenerParams *params,
                                                  EffcodeAudioInput input, GError **error);
EFFCODE_API void effcode_whitener_free(EffcodeWhitener *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EffcodeWhitener, effcode_whitener_free)

/* The stream to feed and read. It belongs to the whitener. */
EFFCODE_API EffcodeAudioStream *effcode_whitener_get_stream(EffcodeWhitener *self);

G_END_DECLS
