#include "sparse/atoms.h"

#include <effcode/random.h>
#include <math.h>
#include <string.h>

#include "core/model.h"
#include "kernels/signal.h"
#include "kinds.h"

#define STEPS_KEY "steps-learned"
#define FULLY_TRAINED 1000000
#define FITTED_STEPS 100 /* what atoms are worth that were drawn, or cut to size */

/* builtin.safetensors */
extern const char ec_builtin_model[];
extern const size_t ec_builtin_model_size;

void ec_normalise_atoms(EffcodeMatrix atoms)
{
    for (gsize k = 0; k < atoms.rows; k++) {
        float *atom = effcode_matrix_row(atoms, k);
        const double power = ec_signal_kernels()->measure(atom, atoms.columns).mean_square;
        const double gain = power > 0 ? 1 / sqrt(power * (double)atoms.columns) : 0;
        ec_signal_kernels()->mix(atom, &(EcMixTerm){atom, (float)gain}, 1, atoms.columns);
    }
}

void ec_draw_noise_atoms(EffcodeMatrix atoms, GRand *rand)
{
    for (gsize k = 0; k < atoms.rows; k++) {
        for (gsize i = 0; i < atoms.columns; i++)
            effcode_matrix_row(atoms, k)[i] = (float)effcode_random_normal(rand);
    }
    ec_normalise_atoms(atoms);
}

/* A drifting wave under a Gaussian window, in the band that the retina filter passes. */
static void draw_gabor(float *atom, guint size, guint n_frames, GRand *rand)
{
    const double angle = g_rand_double_range(rand, 0, 2 * G_PI);
    const double frequency = g_rand_double_range(rand, 0.1, 0.3); /* cycles a pixel */
    const double speed = g_rand_double(rand);                     /* pixels a frame */
    const double phase = g_rand_double_range(rand, 0, 2 * G_PI);
    const double middle_x = g_rand_double_range(rand, -0.5, size - 0.5);
    const double middle_y = g_rand_double_range(rand, -0.5, size - 0.5);
    for (guint frame = 0; frame < n_frames; frame++) {
        const double t = frame - (n_frames - 1) / 2.0;
        for (guint i = 0; i < size * size; i++) {
            const div_t pixel = div((int)i, (int)size);
            const double x = pixel.rem - middle_x;
            const double y = pixel.quot - middle_y;
            const double across = (x * cos(angle) + y * sin(angle) - speed * t) * frequency;
            const double along = (y * cos(angle) - x * sin(angle)) * frequency;
            const double distance = 3 * across * across + along * along + pow(3 * t / n_frames, 2);
            *atom++ = (float)(exp(-distance) * cos(2 * G_PI * across + phase));
        }
    }
}

/* Copies the run of frames that has the most energy, or all of them if there is room. */
static void fit_in_time(EffcodeMatrix to, EffcodeMatrix from)
{
    const gsize n_frames = MIN(to.rows, from.rows);
    const float *best = from.data;
    double most_power = 0;
    for (gsize first = 0; first + n_frames <= from.rows; first++) {
        const float *run = effcode_matrix_row(from, first);
        const double power = ec_signal_kernels()->measure(run, n_frames * from.columns).mean_square;
        best = power > most_power ? run : best;
        most_power = fmax(power, most_power);
    }
    memset(to.data, 0, to.rows * to.columns * sizeof(float));
    memcpy(to.data, best, n_frames * from.columns * sizeof(float));
}

gsize ec_make_first_atoms(EffcodeMatrix atoms, const EffcodeSparseCoderParams *params)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(params->layer.seed);
    if (params->init == EFFCODE_SPARSE_INIT_RANDOM) {
        ec_draw_noise_atoms(atoms, rand);
        return 0;
    }
    g_autoptr(GBytes) bytes = g_bytes_new_static(ec_builtin_model, ec_builtin_model_size);
    g_autoptr(EffcodeModel) model = ec_model_parse(bytes, "that is built in", NULL, NULL);
    EffcodeSparseCoderParams own = *params;
    const EffcodeTensor *tensor = ec_get_dictionary(model, &own, NULL);
    const EffcodeMatrix builtin = effcode_tensor_as_matrix(tensor);

    /* Resampled to another size they would leave the band that whitened video has. */
    const gsize area = (gsize)params->patch_size * params->patch_size;
    const gsize n_fitting = tensor->shape.sizes[2] == params->patch_size ? builtin.rows : 0;
    for (gsize k = 0; k < atoms.rows; k++) {
        float *atom = effcode_matrix_row(atoms, k);
        if (k < n_fitting)
            fit_in_time((EffcodeMatrix){atom, params->patch_frames, area, area},
                        (EffcodeMatrix){effcode_matrix_row(builtin, k), tensor->shape.sizes[1],
                                        area, area});
        else
            draw_gabor(atom, params->patch_size, params->patch_frames, rand);
    }
    ec_normalise_atoms(atoms);
    return atoms.rows == n_fitting && atoms.columns == builtin.columns ? ec_count_model_steps(model)
                                                                       : FITTED_STEPS;
}

EffcodeModel *ec_make_sparse_model(EffcodeMatrix atoms, EffcodeShape shape, gsize n_steps)
{
    EffcodeModel *model = ec_model_new(ec_sparse_coder_kind.name);
    ec_model_set_tensor(model, "dictionary", shape, atoms);
    ec_set_model_steps(model, n_steps);
    return model;
}

const EffcodeTensor *ec_get_dictionary(const EffcodeModel *model, EffcodeSparseCoderParams *params,
                                       GError **error)
{
    const gsize any = EFFCODE_ANY_SIZE;
    const EffcodeTensor *tensor =
        effcode_model_get_tensor(model, "dictionary", EFFCODE_SHAPE(any, any, any, any), error);
    if (tensor == NULL)
        return NULL;
    const EffcodeMatrix atoms = effcode_tensor_as_matrix(tensor);
    if (atoms.rows > EFFCODE_MAX_ATOMS || atoms.columns > EFFCODE_MAX_ATOM_SIZE) {
        ec_model_refuse(model, error, "is past the limits: %d atoms, of %d numbers each",
                        EFFCODE_MAX_ATOMS, EFFCODE_MAX_ATOM_SIZE);
        return NULL;
    }
    const char *keys[] = {"atoms", "patch-frames", "patch-size"};
    guint *sizes[] = {&params->n_atoms, &params->patch_frames, &params->patch_size};
    for (gsize axis = 0; axis < G_N_ELEMENTS(keys); axis++) {
        if (effcode_model_get_string(model, keys[axis], NULL) == NULL)
            *sizes[axis] = tensor->shape.sizes[axis];
    }
    return tensor;
}

void ec_set_model_steps(EffcodeModel *model, gsize n_steps)
{
    ec_model_set_count(model, STEPS_KEY, MIN(n_steps, FULLY_TRAINED));
}

gsize ec_count_model_steps(const EffcodeModel *model)
{
    gsize n_steps = 0;
    return effcode_model_get_count(model, STEPS_KEY, 0, FULLY_TRAINED, &n_steps, NULL)
               ? n_steps
               : FULLY_TRAINED;
}
