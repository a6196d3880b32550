#include <effcode/video-whitener.h>
#include <math.h>

#include "kinds.h"
#include "sparse/layers.h"

#define MOST_SNR_DB 99.0

gboolean ec_is_whitened_in_time(const EffcodeFeature *input)
{
    return input->model != NULL &&
           g_str_equal(effcode_model_get_kind(input->model), ec_video_whitener_kind.name) &&
           g_strcmp0(effcode_model_get_string(input->model, "temporal", NULL), "true") == 0;
}

double ec_measure_snr_db(double signal, double error)
{
    return signal > 0 ? fmin(10 * log10(signal / error), MOST_SNR_DB) : 0;
}

GVariant *ec_make_sparse_notes(EcTally tally, gsize n_codes, gsize n_values, double lambda)
{
    const double energy = tally.error / 2 + lambda * tally.magnitude;
    return g_variant_new_parsed("{'active': <%d>, 'snr_db': <%d>, 'energy': <%d>, 'lambda': <%d>}",
                                (double)tally.n_active / (double)MAX(n_codes, 1),
                                ec_measure_snr_db(tally.signal, tally.error),
                                energy / (double)MAX(n_values, 1), lambda);
}

static const EffcodeChoice solvers[] = {
    {"fast", "Greedy coordinate descent"},
    {"lca-soft", "The locally competitive algorithm, with a soft threshold"},
    {"lca-hard", "The locally competitive algorithm, with a hard threshold"},
    {"cauchy", "Gradient descent with a Cauchy prior"},
    {"pursuit", "Matching pursuit"},
    {0},
};

static const EffcodeChoice inits[] = {
    {"builtin", "The dictionary that comes with effcode, fitted to size"},
    {"random", "Noise"},
    {0},
};

#define SETTING(...) EC_SETTING(EffcodeSparseCoderParams, __VA_ARGS__)
static const EffcodeSetting settings[] = {
    {SETTING(n_atoms, COUNT, "atoms", "Atoms in the dictionary"), .least = 1,
     .most = EFFCODE_MAX_ATOMS, .flags = EFFCODE_SETTING_BINDING},
    {SETTING(patch_size, COUNT, "patch-size", "Pixels along a tile"), .least = 1, .most = 128,
     .flags = EFFCODE_SETTING_BINDING},
    {SETTING(patch_frames, COUNT, "patch-frames", "Frames in an atom; 1 is the image model"),
     .least = 1, .most = EFFCODE_MAX_PATCH_FRAMES, .flags = EFFCODE_SETTING_BINDING},
    {SETTING(lambda, NUMBER, "lambda", "The weight of sparseness against error"), .least = 1e-9,
     .most = 1e9, .flags = EFFCODE_SETTING_SAVED | EFFCODE_SETTING_ANY_TIME},
    {SETTING(solver, CHOICE, "solver", "How the codes are found"), .choices = solvers,
     .flags = EFFCODE_SETTING_SAVED | EFFCODE_SETTING_ANY_TIME},
    {SETTING(tolerance, NUMBER, "tolerance",
             "The slope, as a share of lambda, at which the solver stops; 0 chooses"),
     .least = 0, .most = 1, .flags = EFFCODE_SETTING_ANY_TIME},
    {SETTING(init, CHOICE, "init", "The dictionary to start from, without a model"),
     .choices = inits},
    {SETTING(drift, NUMBER, "drift", "Pixels a frame of the eye movements that learning adds"),
     .least = 0, .most = 4},
    {SETTING(onset, NUMBER, "onset",
             "The power that learning keeps in the first frame of an atom, as a share of its "
             "strongest"),
     .least = 0, .most = 1},
    {SETTING(steps, COUNT, "steps", "Steps of learning from files; 0 chooses"), .least = 0,
     .most = 1000000},
    {0},
};

static const EffcodeSparseCoderParams defaults = {
    .layer = EC_LAYER_DEFAULTS(&ec_sparse_coder_kind, 10),
    .n_atoms = 200,
    .patch_size = 12,
    .patch_frames = 7,
    .lambda = 2,
    .drift = 0.7,
    .onset = 0.25,
};

EffcodeSparseCoderParams effcode_sparse_coder_defaults(void)
{
    return defaults;
}

const EffcodeLayerKind ec_sparse_coder_kind = {
    .name = "sparse",
    .summary = "Codes the whitened picture sparsely in space and time",
    .attaches = EFFCODE_CODES,
    .settings = settings,
    .defaults = &defaults.layer,
    .params_size = sizeof defaults,
    .reads = (const char *const[]){EFFCODE_WHITENED, NULL},
    .fallback = &ec_video_whitener_kind,
    .on_frames = &ec_sparse_frames_class,
    .on_samples = &ec_sparse_samples_class,
};
