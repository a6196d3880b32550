#include "audio/room/follow.h"

#include <math.h>

#include <effcode/audio-stream.h>

#include "audio/room/rough.h"

/* Seconds: the pieces that are tried first, and the sound on each side that they also learn from.
 * Where that helps, both are halved. */
#define PIECE 4.5
#define CONTEXT 1.0
#define N_LEVELS 2

#define LEAST_SOUND 2.0 /* s */
#define FADE 0.3        /* s */
#define MOST_ROUNDS 4
#define LEAST_AGREEMENT 0.7

/* dB. Filters that are fitted to less sound flatter themselves by about this much for each
 * microphone after the first. */
#define CLEAR_GAIN 0.2

/* With this many sources the filters amplify noise so much that a piece can gain by fitting that of
 * a codec. It must then gain so many times more, or as much as after a move. */
#define MANY_SOURCES 4
#define MANY_SOURCES_FACTOR 3

/* After a move new filters raise the contrast by this many dB, and by this share of it. */
#define MOVE_GAIN 2.0
#define MOVE_SHARE 0.3

typedef struct {
    gsize first; /* columns of the lesson */
    gsize end;
    const EcRefined *solution;
    gsize origin;    /* the column at which the solution's scene starts */
    double contrast; /* of the solution, on this piece */
} Piece;

static Piece make_piece(gsize first, gsize end, const EcRefined *solution, gsize origin)
{
    return (Piece){first, end, solution, origin,
                   ec_contrast_get(&solution->contrast, first - origin, end - origin)};
}

/* Replaces each piece by equal parts of about `length` frames. */
static void divide(GArray *pieces, double length)
{
    const guint n_old = pieces->len;
    for (guint i = 0; i < n_old; i++) {
        const Piece old = g_array_index(pieces, Piece, i);
        const gsize span = old.end - old.first;
        const gsize n_parts = MAX((gsize)round((double)span / length), 1);
        for (gsize part = 0; part < n_parts; part++) {
            const Piece piece =
                make_piece(old.first + span * part / n_parts,
                           old.first + span * (part + 1) / n_parts, old.solution, old.origin);
            g_array_append_val(pieces, piece);
        }
    }
    g_array_remove_range(pieces, 0, n_old);
}

static void free_solution(gpointer solution)
{
    ec_refined_clear(solution);
    g_free(solution);
}

/* The contrast cannot see sources that have changed outputs, in all of the spectrum or a part. */
static gboolean keeps_order(const EcScene *scene, const EcFilterBank *old, const EcFilterBank *new,
                            guint n_sources)
{
    guint order[EFFCODE_MAX_CHANNELS];
    gboolean keeps = ec_match_outputs(scene, old, new, n_sources, order) > LEAST_AGREEMENT;
    for (guint source = 0; source < n_sources; source++)
        keeps &= order[source] == source;
    return keeps;
}

/* Gives the piece a solution of its own, which `solutions` keeps, if that gains `margin` dB. */
static gboolean improve(Piece *piece, const EcScene *whole, gsize context, double margin,
                        const EcRefinement *how, GPtrArray *solutions)
{
    if (piece->contrast > EC_AMPLE_CONTRAST)
        return FALSE;
    const gsize length = MIN(piece->end - piece->first + 2 * context, whole->samples.columns);
    const gsize origin =
        MIN(piece->first - MIN(piece->first, context), whole->samples.columns - length);
    g_autoptr(EcScene) scene = ec_scene_new(effcode_matrix_columns(whole->samples, origin, length),
                                            whole->rate, whole->workers);
    if (scene == NULL || scene->seconds < LEAST_SOUND)
        return FALSE;

    g_autoptr(EcBins) bins =
        ec_separate_roughly(scene, how->n_sources, piece->solution->filters, FALSE);
    g_autoptr(EcFilterBank) sources = ec_bins_project_back(bins, how->mics);
    g_autoptr(EcFilterBank) rough = ec_arrange_outputs(sources, NULL, how->mics);
    g_auto(EcRefined) refined = ec_refine(
        scene, rough,
        &(EcRefinement){how->mics, how->n_sources, MOST_ROUNDS, how->reach, .certainty = {0}});
    const double gain =
        make_piece(piece->first, piece->end, &refined, origin).contrast - piece->contrast;
    /* After a move it may be the old filters that are in the wrong order. */
    if (gain < margin || (gain < MOVE_GAIN && !keeps_order(scene, piece->solution->filters,
                                                           refined.filters, how->n_sources)))
        return FALSE;

    EcRefined *kept = g_memdup2(&refined, sizeof refined);
    refined = (EcRefined){0};
    g_ptr_array_add(solutions, kept);
    *piece = make_piece(piece->first, piece->end, kept, origin);
    return TRUE;
}

static int by_contrast(gconstpointer a, gconstpointer b)
{
    /* Silent pieces, whose contrast is zero, go last. */
    const double x = ((const Piece *)a)->contrast;
    const double y = ((const Piece *)b)->contrast;
    return x <= 0 || y <= 0 ? (x < y) - (x > y) : (x > y) - (x < y);
}

static int by_time(gconstpointer a, gconstpointer b)
{
    return ((const Piece *)a)->first < ((const Piece *)b)->first ? -1 : 1;
}

/* Movement shows first where the contrast is lowest, so a still scene costs one try at each level.
 * Each success buys two more. */
static void improve_pieces(GArray *pieces, const EcScene *scene, const EcRefinement *how,
                           GPtrArray *solutions)
{
    double margin = CLEAR_GAIN * (double)(scene->samples.rows - 1);
    if (how->n_sources >= MANY_SOURCES)
        margin = fmax(margin, fmin(MANY_SOURCES_FACTOR * margin, MOVE_GAIN));
    guint n_tries = 0;
    for (int level = 0; level < N_LEVELS; level++) {
        const double scale = ldexp(scene->rate, -level);
        divide(pieces, PIECE * scale);
        g_array_sort(pieces, by_contrast);
        n_tries++;
        for (guint i = 0; i < pieces->len && n_tries > 0; i++) {
            Piece *piece = &g_array_index(pieces, Piece, i);
            if (improve(piece, scene, (gsize)(CONTEXT * scale), margin, how, solutions))
                n_tries += 2;
            else
                n_tries--;
        }
    }
    g_array_sort(pieces, by_time);
}

void ec_follow(const EcScene *scene, const EcLesson *lesson, const EcRefined *whole,
               const EcRefinement *how, GArray *cues)
{
    const gsize first = MIN(lesson->first_used, scene->samples.columns);
    const gsize end = MIN(first + lesson->n_used, scene->samples.columns);
    const gsize fade = (gsize)(FADE * scene->rate);
    const Piece all = make_piece(first, end, whole, 0);
    g_autoptr(GPtrArray) solutions = g_ptr_array_new_with_free_func(free_solution);
    g_autoptr(GArray) pieces = g_array_new(FALSE, FALSE, sizeof(Piece));

    g_array_append_val(pieces, all);
    if (scene->seconds > 1.5 * PIECE && (double)(end - first) > PIECE / 2 * scene->rate)
        improve_pieces(pieces, scene, how, solutions);
    for (guint i = 0; i < pieces->len; i++) {
        const Piece *piece = &g_array_index(pieces, Piece, i);
        if (i > 0 && piece->solution == piece[-1].solution)
            continue;
        const EcCue cue = {i == 0 ? lesson->first_used : piece->first - fade / 2, fade,
                           ec_filter_bank_ref(piece->solution->filters)};
        g_array_append_val(cues, cue);
    }
}

gboolean ec_has_moved(const EcScene *scene, gsize n_frames, const EcRefined *whole,
                      const EcRefinement *how)
{
    const gsize end = scene->samples.columns;
    g_autoptr(GPtrArray) solutions = g_ptr_array_new_with_free_func(free_solution);
    Piece last = make_piece(end - n_frames, end, whole, 0);
    return last.contrast < EC_TELLING_SHARE * make_piece(0, end, whole, 0).contrast &&
           improve(&last, scene, 0, fmax(MOVE_GAIN, MOVE_SHARE * last.contrast), how, solutions);
}
