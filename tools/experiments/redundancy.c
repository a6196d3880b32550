/* Eichhorn, Sinz and Bethge: how much more multi-information ICA removes than decorrelation. */
#include <math.h>

#include "draw/comparison.h"
#include "experiments/table.h"

#define MOST_SIZE 7

/* ICA is the last. */
static const EffcodeBasisMethod methods[] = {EFFCODE_BASIS_PCA, EFFCODE_BASIS_ZCA,
                                             EFFCODE_BASIS_CHOLESKY, EFFCODE_BASIS_RANDOM,
                                             EFFCODE_BASIS_ICA};

static void note(const Lab *lab, const char *light, const char *what, double value)
{
    g_autofree char *key = g_strjoin("_", light, what, NULL);
    lab_note(lab, key, value);
}

static gboolean study(const Lab *lab, gboolean colour, GError **error)
{
    const EffcodeBasisParams params = lab_get_basis_params(lab);
    const char *light = colour ? "colour" : "grey";
    EffcodePatches patches;
    g_autoptr(EffcodePatchSet) set = lab_read_patches(lab, MOST_SIZE, colour, &patches, error);
    g_autoptr(GArray) scores = set != NULL ? effcode_compare_bases(&params, &patches, methods,
                                                                   G_N_ELEMENTS(methods), error)
                                           : NULL;
    if (scores == NULL)
        return FALSE;
    const EffcodeBasisScore *all = (const EffcodeBasisScore *)scores->data;
    const EffcodeBasisScore *pca = &all[1], *ica = &all[scores->len - 1];
    double best = -INFINITY;
    for (const EffcodeBasisScore *score = pca; score < ica; score++)
        best = fmax(best, score->reduction_bits);
    const double gain = 100 * (ica->reduction_bits / best - 1);
    note(lab, light, "second_order_bits", best);
    note(lab, light, "ica_bits", ica->reduction_bits);
    note(lab, light, "ica_gain_percent", gain);
    note(lab, light, "ica_over_pca_db_at_1_bit",
         effcode_basis_score_get_snr(ica, 1) - effcode_basis_score_get_snr(pca, 1));
    g_autofree char *caption = g_strdup_printf("in %s, where ICA removes %.1f%% more", light, gain);
    ec_add_scores(lab->page, lab->cr, scores, caption);
    return TRUE;
}

static gboolean run(const Lab *lab, GError **error)
{
    return study(lab, FALSE, error) && study(lab, TRUE, error);
}

const Experiment redundancy_experiment = {
    "redundancy",
    "How little ICA adds",
    "ICA removes under about 5% more multi-information than the best second-order method.",
    EFFCODE_TRANSFER_LOG,
    24,
    run,
};
