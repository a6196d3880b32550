#include <effcode/basis.h>
#include <math.h>

#include "basis/layer.h"
#include "kinds.h"

/* Samples of 4 or 9 dimensions are more often channels than patches. */
#define LEAST_GUESSED_SIZE 4
#define MOST_PATCH_SIZE 128

static const EffcodeChoice methods[] = {
    {"pca", "Principal components, the strongest first"},
    {"zca", "Symmetric whitening"},
    {"cholesky", "Triangular whitening"},
    {"random", "Whitening with a random rotation"},
    {"opca", "Oriented PCA: the best ratios of signal to noise"},
    {"ica", "Independent components"},
    {"tica", "Topographic ICA: neighbours on a grid share their variance"},
    {"pursuit", "Projection pursuit: a few sparse directions"},
    {"dct", "The discrete cosine transform"},
    {"fourier", "Cosines and sines"},
    {"gabor", "A bank of even and odd Gabor filters"},
    {"steerable", "Derivatives of a Gaussian, which steer to any angle"},
    {0},
};

#define SETTING(...) EC_SETTING(EffcodeBasisParams, __VA_ARGS__), .flags = EFFCODE_SETTING_BINDING
static const EffcodeSetting settings[] = {
    {SETTING(method, CHOICE, "method", "The basis"), .choices = methods},
    {SETTING(patch_size, COUNT, "patch-size",
             "Entries along a patch; 0 is 12, or 1 for a feature of many channels"),
     .most = MOST_PATCH_SIZE},
    {EC_SETTING(EffcodeBasisParams, step, COUNT, "step",
                "Entries from one tile to the next; 0 is the patch size"),
     .most = 4096, .flags = EFFCODE_SETTING_SAVED},
    {SETTING(n_components, COUNT, "components", "Responses to a patch; 0 is all, or for pursuit 8"),
     .most = 4096},
    {SETTING(colour, FLAG, "colour", "Read red, green and blue, not the luma")},
    {SETTING(whiten, FLAG, "whiten", "Give principal components unit variance")},
    {SETTING(frequency, NUMBER, "frequency",
             "Cycles a pixel of the finest Gabor or steerable filters"),
     .least = 0.01, .most = 0.5},
    {SETTING(frequency_bandwidth, NUMBER, "frequency-bandwidth",
             "Octaves that a Gabor filter passes"),
     .least = 0.1, .most = 8},
    {SETTING(orientation_bandwidth, NUMBER, "orientation-bandwidth",
             "Degrees that a Gabor filter passes"),
     .least = 5, .most = 120},
    {SETTING(order, COUNT, "order", "The derivative that steerable filters take"), .least = 1,
     .most = EFFCODE_MAX_STEERABLE_ORDER},
    {0},
};

static const EffcodeBasisParams defaults = {
    .layer = EC_LAYER_DEFAULTS(&ec_basis_kind, 30),
    .frequency = 0.3,
    .frequency_bandwidth = 1.5,
    .orientation_bandwidth = 45,
    .order = 2,
};

EffcodeBasisParams effcode_basis_defaults(void)
{
    return defaults;
}

const char *effcode_basis_method_name(EffcodeBasisMethod method)
{
    return methods[method].name;
}

EffcodePatchShape effcode_basis_guess_shape(const EffcodeBasisParams *params, gsize n_dimensions)
{
    const gsize channels = params->colour ? 3 : 1;
    const gsize guess = (gsize)lround(sqrt((double)n_dimensions / (double)channels));
    const gsize size = params->patch_size > 0                          ? params->patch_size
                       : guess >= LEAST_GUESSED_SIZE || params->colour ? guess
                                                                       : 1;
    const gboolean fits = params->patch_size > 0 ? n_dimensions % (size * size) == 0
                                                 : n_dimensions == size * size * channels;
    return size > 1 && size <= MOST_PATCH_SIZE && fits
               ? (EffcodePatchShape){size, size, n_dimensions / (size * size)}
               : (EffcodePatchShape){1, n_dimensions, 1};
}

const EffcodeLayerKind ec_basis_kind = {
    .name = "basis",
    .summary = "Codes patches linearly, in a basis that is learned or fixed",
    .attaches = EFFCODE_RESPONSES,
    .settings = settings,
    .defaults = &defaults.layer,
    .params_size = sizeof defaults,
    .on_frames = &ec_basis_class,
    .on_samples = &ec_basis_class,
};
