#include "sparse/learner.h"

#include <math.h>
#include <string.h>

#include "core/memory.h"
#include "kernels/signal.h"
#include "sparse/atoms.h"

#define FIRST_RATE 1.8 /* past 1, because the codes shrink and then follow */
#define LAST_RATE 0.02
#define RATE_SHARE 0.5  /* of a run, after which its rate has halved */
#define RATE_STEPS 25.0 /* after which the rate has halved, if there is no end */
/* Noise in the gradient grows with the residual and falls with use. So a move is no longer than
 * this times the rate, and every atom's curvature has this share of the mean added. */
#define LONGEST_MOVE 0.45F
#define SHARED_CURVATURE 0.3F

#define USE_RETENTION 0.9F  /* from step to step */
#define LEAST_USE 0.03F     /* of the mean */
#define GRACE_STEPS 24      /* in which a new atom can come into use */
#define RESEEDED_SHARE 0.04 /* of the atoms, at most, at once */
#define RESEED_STEPS 4
#define RESEED_UNTIL 0.7 /* of a run */
#define CANDIDATES 16    /* residuals, the largest of which becomes an atom */

#define ATOMS_AT_A_TIME 8

typedef struct {
    float use;   /* the running mean of the sum of its squared codes in a batch */
    guint age;   /* steps since it was seeded */
    gsize first; /* of its terms */
    gsize n_terms;
} Atom;

struct EcLearner {
    gsize n_values;
    EffcodeMatrix atoms; /* with the columns padded to EC_FIXED_STEP */
    EffcodeMatrix moves; /* the same, for scratch */
    Atom *records;
    GRand *rand;

    /* The step in hand. */
    GArray *places; /* of the batch's codes that are not zero */
    GArray *terms;  /* of EcTerm: for each atom its codes, with their residuals */
    float rate;
    float mean_use;
};

EcLearner *ec_learner_new(EffcodeMatrix atoms, guint32 seed)
{
    EcLearner *self = g_new0(EcLearner, 1);
    self->n_values = atoms.columns;
    self->atoms = effcode_matrix_new(atoms.rows, ec_round_up(atoms.columns, EC_FIXED_STEP));
    self->moves = effcode_matrix_new(atoms.rows, self->atoms.columns);
    self->records = g_new0(Atom, atoms.rows);
    self->rand = g_rand_new_with_seed(seed);
    self->places = g_array_new(FALSE, FALSE, sizeof(guint32));
    self->terms = g_array_new(FALSE, FALSE, sizeof(EcTerm));
    effcode_matrix_copy(ec_learner_get_atoms(self), atoms);
    ec_normalise_atoms(ec_learner_get_atoms(self));
    return self;
}

void ec_learner_free(EcLearner *self)
{
    effcode_matrix_clear(&self->atoms);
    effcode_matrix_clear(&self->moves);
    g_array_unref(self->places);
    g_array_unref(self->terms);
    g_rand_free(self->rand);
    g_free(self->records);
    g_free(self);
}

EffcodeMatrix ec_learner_get_atoms(const EcLearner *self)
{
    return effcode_matrix_columns(self->atoms, 0, self->n_values);
}

double ec_choose_rate(gsize step, gsize n_steps)
{
    const double rate =
        FIRST_RATE / (1 + (double)step / (n_steps > 0 ? RATE_SHARE * (double)n_steps : RATE_STEPS));
    return n_steps > 0 ? rate * (1 - (double)step / (double)n_steps) : fmax(rate, LAST_RATE);
}

gboolean ec_is_time_to_reseed(gsize step, gsize n_steps)
{
    return step % RESEED_STEPS == 0 &&
           (n_steps == 0 || (double)step < RESEED_UNTIL * (double)n_steps);
}

/* A step */

static void sort_by_atom(EcLearner *self, const EcBatch *batch)
{
    const EffcodeMatrix codes = batch->codes;
    g_autofree gsize *ends = g_new(gsize, codes.rows);
    g_array_set_size(self->places, codes.rows * codes.columns);
    guint32 *places = (guint32 *)self->places->data;
    gsize n_active = 0;
    for (gsize row = 0; row < codes.rows; row++) {
        n_active += ec_fixed_kernels()->list_active(places + n_active,
                                                    effcode_matrix_row(codes, row), codes.columns);
        ends[row] = n_active;
    }
    for (gsize i = 0; i < n_active; i++)
        self->records[places[i]].n_terms++;
    for (gsize k = 0, first = 0; k < codes.columns; k++) {
        self->records[k].first = first;
        first += self->records[k].n_terms;
        self->records[k].n_terms = 0;
    }
    g_array_set_size(self->terms, n_active + 1);
    for (gsize row = 0, i = 0; row < codes.rows; row++) {
        for (; i < ends[row]; i++) {
            Atom *atom = &self->records[places[i]];
            g_array_index(self->terms, EcTerm, atom->first + atom->n_terms++) =
                (EcTerm){effcode_matrix_row(batch->residuals, row),
                         effcode_matrix_row(codes, row)[places[i]]};
        }
    }
}

/* The gradient is the sum of code times residual, and the curvature that of the squared codes. */
static void move_atom(const EcLearner *self, gsize k)
{
    const EcSignalKernels *kernels = ec_signal_kernels();
    Atom *record = &self->records[k];
    EcTerm *terms = &g_array_index(self->terms, EcTerm, record->first);
    float curvature = 0;
    for (gsize i = 0; i < record->n_terms; i++)
        curvature += terms[i].gain * terms[i].gain;
    record->use +=
        (curvature - record->use) * fmaxf(1 - USE_RETENTION, 1.0F / (float)++record->age);
    /* A batch that hardly uses an atom says little about it. */
    curvature = fmaxf(curvature, record->use) + SHARED_CURVATURE * self->mean_use;
    for (gsize i = 0; i < record->n_terms; i++)
        terms[i].gain *= curvature > 0 ? 1 / curvature : 0;

    float *atom = effcode_matrix_row(self->atoms, k);
    float *move = effcode_matrix_row(self->moves, k);
    memset(move, 0, self->moves.columns * sizeof(float));
    ec_fixed_kernels()->add_floats(move, terms, record->n_terms, self->moves.columns);
    const double length =
        sqrt(kernels->measure(move, self->n_values).mean_square * (double)self->n_values);
    const float gain = self->rate / (float)hypot(1, length / LONGEST_MOVE);
    kernels->mix(atom, (EcMixTerm[]){{atom, 1}, {move, gain}}, 2, self->n_values);
    ec_normalise_atoms(effcode_matrix_rows(ec_learner_get_atoms(self), k, 1));
    record->n_terms = 0;
}

static void move_atoms(gpointer job, gsize first, gsize count, G_GNUC_UNUSED guint worker)
{
    for (gsize k = first; k < first + count; k++)
        move_atom(job, k);
}

void ec_learner_step(EcLearner *self, const EcBatch *batch, double rate, EcWorkers *workers)
{
    self->rate = (float)rate;
    self->mean_use = 0;
    for (gsize k = 0; k < self->atoms.rows; k++)
        self->mean_use += self->records[k].use / (float)self->atoms.rows;
    sort_by_atom(self, batch);
    ec_workers_run_spans(workers, move_atoms, self, self->atoms.rows, ATOMS_AT_A_TIME);
}

/* New atoms */

static void seed_atom(EcLearner *self, gsize k, EffcodeMatrix residuals)
{
    const float *largest = NULL;
    double most_power = 0;
    for (guint i = 0; i < CANDIDATES; i++) {
        const float *residual =
            effcode_matrix_row(residuals, g_rand_int_range(self->rand, 0, (gint32)residuals.rows));
        const double power = ec_signal_kernels()->measure(residual, self->n_values).mean_square;
        largest = power > most_power ? residual : largest;
        most_power = fmax(power, most_power);
    }
    if (largest == NULL)
        return;
    memcpy(effcode_matrix_row(self->atoms, k), largest, self->n_values * sizeof(float));

    ec_normalise_atoms(effcode_matrix_rows(ec_learner_get_atoms(self), k, 1));
    self->records[k] = (Atom){0};
}

static gboolean is_lesser_twin(const EcLearner *self, gsize k, const EcCodebook *codebook,
                               double most_likeness)
{
    gsize twin = 0;
    return ec_codebook_find_twin(codebook, k, &twin) > most_likeness &&
           self->records[twin].use >= self->records[k].use && self->records[twin].age > 0;
}

void ec_learner_reseed(EcLearner *self, const EcBatch *batch, const EcCodebook *codebook,
                       double most_likeness)
{
    const gsize n_atoms = self->atoms.rows;
    const gsize start = g_rand_int_range(self->rand, 0, (gint32)n_atoms);
    gsize n_left = (gsize)ceil(RESEEDED_SHARE * (double)n_atoms);
    for (gsize i = 0; i < n_atoms && n_left > 0; i++) {
        const gsize k = (start + i) % n_atoms;
        if (self->records[k].age >= GRACE_STEPS &&
            (self->records[k].use <= LEAST_USE * self->mean_use ||
             is_lesser_twin(self, k, codebook, most_likeness))) {
            seed_atom(self, k, batch->residuals);
            n_left--;
        }
    }
}
