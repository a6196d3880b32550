#include "slow/network.h"

#include <float.h>

#include "core/model.h"
#include "linear/projection.h"
#include "slow/common.h"
#include "slow/moments.h"

#define FRAME_COMPONENTS 8
#define PATCH_COMPONENTS 16
#define SAMPLE_COMPONENTS 32 /* or as many as there are dimensions */
#define MONO_WINDOW 32
#define PIXEL_PATCH 16
#define FEATURE_PATCH 2

/* The hierarchy has 7x7, 3x3 and 1 nodes, as in Franzius, Wilbert and Wiskott (2011). */
#define LOWEST_SIDE 7
#define MOST_NODE_INPUTS 256
#define HIDDEN_OUTPUTS 24
#define USUAL_EXPANDED 32
/* Standard deviations. Three squarings would make an unusual frame an enormous one. */
#define HIDDEN_LIMIT 4.0F
#define TOP_LIMIT 6.0F

static void choose(guint *count, gsize usual)
{
    if (*count == 0)
        *count = (guint)usual;
}

/* Adds a node: a linear stage to `n_middle` dimensions and a quadratic one, or else a linear one.
 */
static void add_node(EcNetwork *self, const EffcodeSlowParams *params, EcStage linear,
                     gsize n_middle, gsize n_outputs)
{
    const gboolean expands = params->expansion == EFFCODE_EXPANSION_QUADRATIC;
    linear.n_outputs = MIN(expands ? n_middle : n_outputs, linear.n_inputs);
    self->stages[self->n_stages++] = linear;
    if (!expands)
        return;
    EcStage quadratic = {.expands = TRUE,
                         .n_inputs = linear.n_outputs,
                         .n_means = linear.n_means,
                         .limit = linear.limit};
    quadratic.n_outputs = MIN(n_outputs, ec_stage_count_dimensions(&quadratic));
    self->stages[self->n_stages++] = quadratic;
}

/* Each node has a mean of its own. With one for all, the slowest thing before a fixed camera would
 * be which node is which. */
static void plan_frames(EcNetwork *self, EffcodeSlowParams *params)
{
    const gboolean expands = params->expansion == EFFCODE_EXPANSION_QUADRATIC;
    choose(&params->n_components, FRAME_COMPONENTS);
    choose(&params->n_expanded, MAX(USUAL_EXPANDED, params->n_components));
    guint window = 8;
    while (window > 1 && self->n_channels * window * window > MOST_NODE_INPUTS)
        window /= 2;
    const guint step = MAX(window / 2, 1);
    self->side = (LOWEST_SIDE - 1) * step + window;
    self->run = 1;

    EcStage stage = {window, step, .n_inputs = self->n_channels * window * window,
                     .n_means = (gsize)LOWEST_SIDE * LOWEST_SIDE,
                     .limit = expands ? HIDDEN_LIMIT : FLT_MAX};
    add_node(self, params, stage, HIDDEN_OUTPUTS, HIDDEN_OUTPUTS);
    stage = (EcStage){3, 2, .n_inputs = 9 * ec_network_top(self)->n_outputs, .n_means = 9,
                      .limit = stage.limit};
    add_node(self, params, stage, HIDDEN_OUTPUTS, HIDDEN_OUTPUTS);
    stage.n_inputs = 9 * ec_network_top(self)->n_outputs;
    stage.n_means = 1;
    add_node(self, params, stage, params->n_expanded, params->n_components);
    self->stages[self->n_stages - 1].limit = expands ? TOP_LIMIT : FLT_MAX;
}

/* A patch of one channel is read entry by entry. One of several is pooled to a single entry. */
static void plan_patches(EcNetwork *self, EffcodeSlowParams *params)
{
    choose(&params->patch_size, self->n_channels == 1 ? PIXEL_PATCH : FEATURE_PATCH);
    choose(&params->n_expanded, USUAL_EXPANDED);
    const guint window = self->n_channels == 1 ? params->patch_size : 1;
    const EcStage stage = {window,
                           window,
                           .by_variance = params->expansion == EFFCODE_EXPANSION_QUADRATIC,
                           .n_inputs = self->n_channels * window * window,
                           .n_means = 1,
                           .limit = FLT_MAX};
    self->run = 2;
    add_node(self, params, stage, params->n_expanded,
             params->n_components > 0 ? params->n_components : PATCH_COMPONENTS);
}

/* The linear stage whitens what is expanded. That changes nothing in exact arithmetic, but the
 * monomials of correlated inputs would be too nearly dependent for floats. */
static void plan_samples(EcNetwork *self, EffcodeSlowParams *params)
{
    choose(&params->window, self->n_channels == 1 ? MONO_WINDOW : 1);
    const EcStage stage = {.is_fine = TRUE,
                           .n_inputs = self->n_channels * params->window,
                           .n_means = 1,
                           .limit = FLT_MAX};
    self->run = EC_MAX_RUN;
    add_node(self, params, stage, params->n_expanded > 0 ? params->n_expanded : stage.n_inputs,
             params->n_components > 0 ? params->n_components : SAMPLE_COMPONENTS);
}

static gboolean check_size(const EcNetwork *self, const EcStage *stage, GError **error)
{
    g_autofree char *subject =
        stage->expands ? g_strdup_printf("The quadratic expansion of %zu inputs", stage->n_inputs)
                       : g_strdup("The input");
    return ec_check_dimensions(subject, ec_stage_count_dimensions(stage), self->run + 2,
                               stage->expands ? "Set reduce to 64 or so, or expansion to linear"
                                              : "Use fewer, or a smaller window or patch",
                               error);
}

gboolean ec_network_plan(EcNetwork *self, EffcodeSlowParams *params, gsize n_channels,
                         GError **error)
{
    const gboolean has_samples = params->layer.source == EFFCODE_SOURCE_SAMPLES;
    if (params->expansion == EFFCODE_EXPANSION_AUTO)
        params->expansion = has_samples ? EFFCODE_EXPANSION_LINEAR : EFFCODE_EXPANSION_QUADRATIC;
    params->regularization = ec_choose_regularization(&params->layer, params->regularization);

    *self = (EcNetwork){.n_channels = n_channels};
    if (has_samples) {
        self->input = EC_SLOW_ON_SAMPLES;
        plan_samples(self, params);
    } else if (params->scope == EFFCODE_SLOW_PATCH) {
        self->input = EC_SLOW_ON_PATCHES;
        plan_patches(self, params);
    } else {
        plan_frames(self, params);
    }
    for (guint i = 0; i < self->n_stages; i++) {
        if (!check_size(self, &self->stages[i], error))
            return FALSE;
    }
    const gsize n_outputs = ec_network_top(self)->n_outputs;
    choose(&params->n_components, n_outputs);
    return ec_check_components(params->n_components, n_outputs, error);
}

/* Weights */

EcWeights ec_weights_new(const EcNetwork *network)
{
    EcWeights self = {0};
    for (guint i = 0; i < network->n_stages; i++) {
        const EcStage *stage = &network->stages[i];
        self.stages[i] = effcode_projection_new(stage->n_outputs, ec_stage_count_dimensions(stage),
                                                stage->n_means);
    }
    return self;
}

void ec_weights_clear(EcWeights *self)
{
    for (guint i = 0; i < EC_MAX_STAGES; i++)
        effcode_projection_clear(&self->stages[i]);
}

EcWeights ec_weights_duplicate(const EcWeights *self)
{
    EcWeights copy = {0};
    for (guint i = 0; i < EC_MAX_STAGES && self->stages[i].filters.data != NULL; i++) {
        const EffcodeProjection *stage = &self->stages[i];
        copy.stages[i] =
            effcode_projection_new(stage->filters.rows, stage->filters.columns, stage->means.rows);
        effcode_matrix_copy(copy.stages[i].filters, stage->filters);
        effcode_matrix_copy(copy.stages[i].means, stage->means);
    }
    return copy;
}

/* The top stage's tensors have the plain names. */
static char *make_prefix(const EcNetwork *network, guint stage)
{
    return stage + 1 == network->n_stages ? g_strdup("") : g_strdup_printf("stage%u.", stage);
}

void ec_weights_store(const EcNetwork *network, const EcWeights *self, EffcodeModel *model)
{
    for (guint i = 0; i < network->n_stages; i++) {
        g_autofree char *prefix = make_prefix(network, i);
        ec_projection_store(&self->stages[i], model, prefix,
                            EFFCODE_SHAPE(self->stages[i].filters.columns));
    }
}

gboolean ec_weights_load(const EcNetwork *network, EcWeights *self, const EffcodeModel *model,
                         GError **error)
{
    for (guint i = 0; i < network->n_stages; i++) {
        const EcStage *stage = &network->stages[i];
        g_autofree char *prefix = make_prefix(network, i);
        effcode_projection_clear(&self->stages[i]);
        if (!effcode_projection_load(&self->stages[i], model, prefix, stage->n_outputs,
                                     ec_stage_count_dimensions(stage), error))
            return FALSE;
        if (self->stages[i].means.rows != stage->n_means)
            return ec_model_refuse(model, error, "is damaged: %smean has %zu rows, not %zu", prefix,
                                   self->stages[i].means.rows, stage->n_means);
    }
    return TRUE;
}
