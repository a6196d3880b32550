#include "draw/panels/table.h"

/* clang-format off */

/* In the order in which the dashboard is read. */
const EcPanel *const ec_panels[] = {
    &ec_numbers_panel,
    &ec_input_panel,
    &ec_whitened_panel,
    &ec_reconstruction_panel,
    &ec_residual_panel,
    &ec_codes_panel,
    &ec_atoms_panel,
    &ec_histogram_panel,
    &ec_responses_panel,
    &ec_basis_panel,
    &ec_filters_panel,
    &ec_slow_map_panel,
    &ec_traces_panel,
    &ec_trail_panel,
    &ec_stimuli_panel,
    &ec_canonical_panel,
    &ec_mismatch_panel,
    &ec_variances_panel,
    &ec_variance_components_panel,
    &ec_steady_panel,
    &ec_where_panel,
    &ec_transfer_panel,
    &ec_statistics_numbers_panel,
    &ec_statistics_distribution_panel,
    &ec_statistics_spectrum_panel,
    &ec_statistics_contrast_panel,
    &ec_statistics_marginals_panel,
    &ec_statistics_autocorrelation_panel,
    &ec_statistics_spacetime_panel,
    &ec_statistics_colours_panel,
    &ec_statistics_joint_panel,
    &ec_statistics_bow_tie_panel,
    &ec_feature_panel,
    NULL,
};

/* Where room is short, the last give way. */
const EcNumber ec_numbers[] = {
    {"codes", "active", "of codes active", 100, 1, "%"},
    {"codes", "snr_db", "SNR", 1, 1, " dB"},
    {"variances", "variances_active", "of variances active", 100, 0, "%"},
    {"what", "held", "of contents held", 100, 0, "%"},
    {"statistics", "spectrum_exponent", "spectrum exponent", 1, 2, ""},
    {"whitened", "noise", "levels of noise", 1, 1, ""},
    {"responses", "excess_kurtosis", "kurtosis of responses", 1, 1, ""},
    {0},
};

const EcPortrait *const ec_portraits[] = {
    &ec_separator_portrait,
    &ec_audio_whitener_portrait,
    &ec_whitener_portrait,
    &ec_dictionary_portrait,
    &ec_basis_portrait,
    &ec_slow_portrait,
    &ec_cca_portrait,
    &ec_lda_portrait,
    &ec_variance_portrait,
    &ec_bilinear_portrait,
    NULL,
};
