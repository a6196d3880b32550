/* A probe keeps one group of a scene's statistics, and writes its notes. Probes run side by side,
 * and share nothing but the subject. */
#pragma once

#include <effcode/cumulants.h>
#include <effcode/scene-stats.h>

typedef struct {
    const EffcodeSceneStatsParams *params;
    gboolean is_picture;      /* and not some other feature */
    EffcodeTransfer transfer; /* coded for those */
    EffcodeLayout layout;
    EffcodeMoments *channels; /* [layout.channels], with the frame in hand */

    /* The frame in hand, only while it is observed. */
    const EffcodeFeature *values; /* after the transfer */
    EffcodeMatrix coded;          /* before it */
    EffcodeMatrix intensity;      /* after it, but for the logarithm */
    EffcodePicture picture;       /* without colours, unless that is what `values` is made of */
    double retention;             /* the share of their weight that the frames before keep */
    gboolean is_break;
    gboolean is_thorough; /* every row is to be read */
    /* Costly statistics read rows `first`, `first` + `step` and so on. */
    gsize first;
    gsize step;
} EcSubject;

typedef struct {
    gsize size;                                  /* of its state, which starts as zeros */
    gboolean (*suits)(const EcSubject *subject); /* NULL takes all */
    void (*open)(gpointer state);
    void (*close)(gpointer state);
    void (*observe)(gpointer state, const EcSubject *subject);
    /* Only after it has observed. */
    void (*report)(gpointer state, const EcSubject *subject, GVariantBuilder *notes);
} EcProbe;

extern const EcProbe ec_marginal_probe, ec_contrast_probe, ec_channel_probe;
extern const EcProbe ec_spectrum_probe, ec_spacetime_probe, ec_autocorrelation_probe;
extern const EcProbe ec_neighbour_probe, ec_colour_probe;

static inline void ec_note_number(GVariantBuilder *notes, const char *key, double number)
{
    g_variant_builder_add(notes, "{sv}", key, g_variant_new_double(number));
}

static inline void ec_note_numbers(GVariantBuilder *notes, const char *key, const double *numbers,
                                   gsize n)
{
    g_variant_builder_add(
        notes, "{sv}", key,
        g_variant_new_fixed_array(G_VARIANT_TYPE_DOUBLE, numbers, n, sizeof *numbers));
}

static inline void ec_note_text(GVariantBuilder *notes, const char *key, const char *text)
{
    g_variant_builder_add(notes, "{sv}", key,
                          g_variant_new_take_string(g_utf8_make_valid(text, -1)));
}
