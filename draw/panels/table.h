/* Every panel, every number in the dashboard's strip, and every picture of a model. */
#pragma once

#include "draw/page.h"
#include "draw/panel.h"

/* A note that the panel "numbers" shows, averaged over about half a second. */
typedef struct {
    const char *feature;
    const char *note;
    const char *label;
    double factor;
    int decimals;
    const char *unit;
} EcNumber;

/* Each ends with a NULL, or a row of zeros. */
extern const EcPanel *const ec_panels[];
extern const EcNumber ec_numbers[];
extern const EcPortrait *const ec_portraits[];

extern const EcPanel ec_numbers_panel, ec_input_panel, ec_feature_panel;
extern const EcPanel ec_whitened_panel;
extern const EcPortrait ec_whitener_portrait;
extern const EcPanel ec_reconstruction_panel, ec_residual_panel;
extern const EcPanel ec_codes_panel, ec_atoms_panel, ec_histogram_panel;
extern const EcPortrait ec_dictionary_portrait;
extern const EcPanel ec_variances_panel, ec_variance_components_panel;
extern const EcPanel ec_steady_panel, ec_where_panel, ec_transfer_panel;
extern const EcPortrait ec_variance_portrait, ec_bilinear_portrait;
extern const EcPortrait ec_separator_portrait, ec_audio_whitener_portrait;
extern const EcPanel ec_statistics_numbers_panel, ec_statistics_distribution_panel,
    ec_statistics_spectrum_panel, ec_statistics_contrast_panel, ec_statistics_marginals_panel,
    ec_statistics_autocorrelation_panel, ec_statistics_spacetime_panel, ec_statistics_colours_panel,
    ec_statistics_joint_panel, ec_statistics_bow_tie_panel;
extern const EcPanel ec_traces_panel, ec_trail_panel, ec_slow_map_panel, ec_stimuli_panel;
extern const EcPanel ec_canonical_panel, ec_mismatch_panel;
extern const EcPortrait ec_slow_portrait, ec_cca_portrait, ec_lda_portrait;
extern const EcPanel ec_responses_panel, ec_basis_panel, ec_filters_panel;
extern const EcPortrait ec_basis_portrait;
