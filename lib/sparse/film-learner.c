#include "sparse/film-learner.h"

#include <math.h>
#include <string.h>

#include "kernels/signal.h"
#include "sparse/atoms.h"
#include "sparse/coder.h"
#include "sparse/learner.h"
#include "stats/products.h"

#define PATCHES_IN_A_STEP 768
#define FILM_TOLERANCE 0.3F /* the gradient needs no better codes */
#define FILM_RELAXATION 1.4F
#define FILM_STEPS 200
#define ONSET_STEPS 32 /* in which an atom recovers from a move */
#define FILM_LIKENESS 0.8

#define MOST_GAIN 1.5      /* for faint films, which then teach more */
#define MOST_DEVIATION 1.5 /* so that no one film outweighs the rest */

struct EcFilmLearner {
    EcWorkers *workers;
    EcLearner *learner;
    EcCodebook *codebook;
    EcCoder *coder;
    GRand *rand;
    guint n_films;
    guint length; /* of a film */
    guint period; /* rows for a film in the batch: those under its last atoms are zero */

    float *patches;   /* [length, n_films, n_pixels] */
    float *residuals; /* [n_films, period, n_pixels] */
    EcBatch batch;    /* its codes are [n_films, period, n_atoms] */

    const EcLesson *lesson;
    guint32 seed;
};

guint ec_choose_clip_length(guint n_frames)
{
    return n_frames > 1 ? 4 * n_frames + 4 : 1;
}

EcFilmLearner *ec_film_learner_new(EffcodeMatrix atoms, guint n_frames, guint32 seed,
                                   EcWorkers *workers)
{
    EcFilmLearner *self = g_new0(EcFilmLearner, 1);
    const gsize n_pixels = atoms.columns / n_frames;
    self->workers = workers;
    self->rand = g_rand_new_with_seed(seed);
    self->learner = ec_learner_new(atoms, g_rand_int(self->rand));
    self->length = ec_choose_clip_length(n_frames);
    self->period = self->length + n_frames - 1;
    self->n_films = PATCHES_IN_A_STEP / self->length;
    self->codebook = ec_codebook_new(
        (EcCodebookSize){atoms.rows, n_pixels, n_frames, ec_choose_open_frames(n_frames)});
    self->coder = ec_coder_new(self->codebook, self->n_films, workers);

    const gsize n_rows = (gsize)self->n_films * self->period;
    self->patches = g_new(float, n_pixels * self->length * self->n_films);
    self->residuals = g_new0(float, n_rows *n_pixels + atoms.columns + EC_FIXED_STEP);
    self->batch = (EcBatch){effcode_matrix_new(n_rows, atoms.rows),
                            {self->residuals, n_rows, atoms.columns, n_pixels}};
    return self;
}

void ec_film_learner_free(EcFilmLearner *self)
{
    ec_coder_free(self->coder);
    ec_codebook_free(self->codebook);
    ec_learner_free(self->learner);
    effcode_matrix_clear(&self->batch.codes);
    g_free(self->residuals);
    g_free(self->patches);
    g_rand_free(self->rand);
    g_free(self);
}

EffcodeMatrix ec_film_learner_get_atoms(const EcFilmLearner *self)
{
    return ec_learner_get_atoms(self->learner);
}

/* A film fades in and out, or atoms would be spent on its sudden start. */
static void view_film(gpointer job, gsize film, G_GNUC_UNUSED guint worker)
{
    const EcFilmLearner *self = job;
    const gsize n_pixels = self->codebook->size.n_pixels;
    const EffcodeMatrix patches = {self->patches + film * n_pixels, self->length, n_pixels,
                                   self->n_films * n_pixels};
    ec_clips_view(self->lesson->clips, patches, self->lesson->drift, self->seed + film);

    double power = 0;
    for (guint t = 0; t < self->length; t++)
        power += ec_signal_kernels()->measure(effcode_matrix_row(patches, t), n_pixels).mean_square;
    const double gain = fmin(MOST_GAIN, MOST_DEVIATION / sqrt(power / self->length));
    for (guint t = 0; t < self->length; t++) {
        const double from_the_end = MIN(t + 1, self->length - t);
        const double fade = sin(G_PI_2 * fmin(from_the_end / self->codebook->size.n_frames, 1));
        float *patch = effcode_matrix_row(patches, t);
        ec_signal_kernels()->mix(patch, &(EcMixTerm){patch, (float)(gain * fade)}, 1, n_pixels);
    }
}

static void code_films(EcFilmLearner *self)
{
    const EcCodebook *codebook = self->codebook;
    const EcEffort effort = {.lambda = (float)self->lesson->lambda,
                             .tolerance = FILM_TOLERANCE,
                             .relaxation = FILM_RELAXATION,
                             .most_steps = FILM_STEPS};
    const EffcodeMatrix residuals =
        effcode_matrix_columns(self->batch.residuals, 0, codebook->size.n_pixels);
    EffcodeFeature frame = {
        .layout = effcode_layout_of_pixels(1, self->n_films, codebook->size.n_pixels)};
    for (guint n_pushed = 0, t = 0; t < self->length; t++) {
        for (; n_pushed < MIN(t + codebook->size.n_open, self->length); n_pushed++) {
            frame.data = self->patches + n_pushed * effcode_layout_count(frame.layout);
            ec_coder_push(self->coder, codebook, &effort, &frame, 1);
        }
        ec_coder_pull(self->coder, codebook, ec_every_nth_row(self->batch.codes, t, self->period),
                      ec_every_nth_row(residuals, t, self->period));
    }
    ec_coder_reset(self->coder);
}

/* The model leaves an atom's place in time free, but a live coder sees only its first frames. */
static void bring_forward(const EcFilmLearner *self, EffcodeMatrix atom)
{
    const gsize n_pixels = self->codebook->size.n_pixels;
    const double first = ec_signal_kernels()->measure(atom.data, n_pixels).mean_square;
    double strongest = 0;
    for (gsize i = 0; i < atom.columns; i += n_pixels)
        strongest =
            fmax(strongest, ec_signal_kernels()->measure(atom.data + i, n_pixels).mean_square);
    if (first >= self->lesson->onset * strongest)
        return;
    memmove(atom.data, atom.data + n_pixels, (atom.columns - n_pixels) * sizeof(float));
    memset(atom.data + atom.columns - n_pixels, 0, n_pixels * sizeof(float));
    ec_normalise_atoms(atom);
}

void ec_film_learner_step(EcFilmLearner *self, const EcLesson *lesson)
{
    self->lesson = lesson;
    self->seed = g_rand_int(self->rand);
    ec_codebook_fill(self->codebook, ec_learner_get_atoms(self->learner));
    ec_workers_run(self->workers, view_film, self, self->n_films);
    code_films(self);
    ec_learner_step(self->learner, &self->batch, ec_choose_rate(lesson->step, lesson->n_steps),
                    self->workers);
    if (ec_is_time_to_reseed(lesson->step, lesson->n_steps))
        ec_learner_reseed(self->learner, &self->batch, self->codebook, FILM_LIKENESS);
    if (lesson->step % ONSET_STEPS != 0 ||
        (lesson->n_steps > 0 && lesson->step + 2 * ONSET_STEPS > lesson->n_steps))
        return;
    const EffcodeMatrix atoms = ec_learner_get_atoms(self->learner);
    for (gsize k = 0; k < atoms.rows; k++)
        bring_forward(self, effcode_matrix_rows(atoms, k, 1));
}
