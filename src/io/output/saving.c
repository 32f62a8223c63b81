/* Records an output's finished slices, and takes up those of an earlier run. */
#include "io/output/identity.h"
#include "io/output/output_state.h"
#include "io/output/sidecars.h"
#include "io/output/tree.h"

#include <stdlib.h>

static const struct product identity_product = {.suffix = ".identity"};
static const struct product identity_draft = {.suffix = ".identity.draft"};

static bool refuse_resuming(const struct output_target *target, const char *remedy,
                            struct error *error)
{
    const struct error cause = *error;
    error_set(error, cause.status, "cannot resume %s: %s; %s", target->path, cause.message, remedy);
    return false;
}

bool output_refuse_saved(const struct output_target *target, struct error *error)
{
    const struct name remedy =
        name_printf("to start afresh, give --overwrite without --resume, or remove %s.partial",
                    name_trim(target->path).text);
    return refuse_resuming(target, remedy.text, error);
}

bool output_check_to_resume(const struct output_target *target, struct error *error)
{
    const struct destination destination = output_destination(target);
    struct output_target lenient = *target;
    lenient.overwrite = true;
    return staging_is_half_named(&destination) || output_check(&lenient, error);
}

/* The .ini file may have been edited, or belong to another volume, so it serves only to explain. */
static bool refuse_other_job(const struct output_target *target,
                             const struct volume_description *volume, const char *identity,
                             struct error *error)
{
    const struct destination destination = output_destination(target);
    const struct name record = destination_path(&destination, record_product.suffix);
    struct other_version version = {0};
    if (record_product.is_ours(record.text) &&
        !identity_check(identity, volume, record.text, &version, error))
        return false;
    return *version.number
               ? BAD_INPUT(error, "another version, raysum %s, made it", version.number)
               : BAD_INPUT(error, "it lacks this job's identity, so another job made it");
}

static bool check_finished(const struct output_target *target,
                           const struct volume_description *volume, const char *identity,
                           struct error *error)
{
    const struct volume_format *format = output_format(target);
    struct stored_volume stored = {.volume = volume, .encoding = encoding_of(target)};
    const struct name path = name_trim(target->path);
    if (!identity_digest(identity, volume, &stored.provenance.identity, error))
        return false;
    if (!format->has_identity(&stored, path.text))
        return refuse_other_job(target, volume, identity, error);
    /* A single file that was cut short has already been refused as not ours. */
    for (size_t slice = 0; format->product->is_folder && slice < volume->nz; slice++)
        if (!format->check_slice(&stored, path.text, slice, error))
            return false;
    return true;
}

static bool look_for_whole(const struct output_target *target,
                           const struct volume_description *volume, bool *whole,
                           struct error *error)
{
    const struct destination destination = output_destination(target);
    struct output_target strict = *target;
    strict.overwrite = false;
    const struct destination unreplaced = output_destination(&strict);
    if (staging_is_half_named(&destination) && !staging_recover(&destination, error))
        return false;
    /* All else was checked, so only an output that exists can fail this. */
    if (staging_has_saved_work(&destination) || destination_check(&unreplaced, error))
        return true;
    char *identity = identity_create(target, volume, error);
    *whole = identity && check_finished(target, volume, identity, error);
    free(identity);
    return *whole || target->overwrite ||
           refuse_resuming(target, "give --overwrite to replace the finished output", error);
}

bool output_find_whole(const struct comm *comm, const struct output_target *target,
                       const struct volume_description *volume, bool *whole, struct error *error)
{
    *whole = false;
    const bool ok = comm->rank != 0 || look_for_whole(target, volume, whole, error);
    comm_broadcast(comm, whole, sizeof *whole);
    return comm_agree(comm, ok, error);
}

static void list_memories(struct output *output)
{
    struct ledger *ledger = &output->ledger;
    const struct volume_description *volume = output->stored.volume;
    for (size_t slice = 0; slice < volume->nz; slice++)
        output->written[slice] = ledger_sum(ledger, output->written[slice]) != 0;
    for (size_t i = 0; i < volume->tally_count; i++)
        volume->tallies[i] = ledger_sum(ledger, volume->tallies[i]);
    preview_remember(output->preview, ledger);
    if (output->spool)
        spool_remember(output->spool, ledger);
    else if (output->writer && output->format->remember)
        output->format->remember(output->writer, ledger);
}

/* Keeps at most the solvers' states, which name their version. The identity changes last and in one
 * step, so that a run that is killed meanwhile is followed by one that does it all again. */
static bool take_over(const struct output *output, struct error *error)
{
    const struct staging *staging = &output->staging;
    return ledger_discard(staging, error) &&
           (output->other_version.has_same_geometry ||
            tree_clear(output_saved_folder(output).text, "", error)) &&
           staging_renew_products(staging, error) &&
           sidecar_write_text(staging, &identity_draft, output->identity, error) &&
           file_install(staging_path(staging, &identity_draft).text,
                        staging_path(staging, &identity_product).text, error);
}

static bool settle_identity(struct output *output, struct error *error)
{
    const struct staging *staging = &output->staging;
    const struct output_target *target = staging->destination.target;
    const struct volume_description *volume = output->stored.volume;
    output->stored.record = output->identity = identity_create(target, volume, error);
    if (!output->identity ||
        !identity_digest(output->identity, volume, &output->stored.provenance.identity, error))
        return false;
    if (!staging->resumed)
        return sidecar_write_text(staging, &identity_product, output->identity, error);
    if (!identity_check(output->identity, volume, staging_path(staging, &identity_product).text,
                        &output->other_version, error))
        return output_refuse_saved(target, error);
    return !*output->other_version.number || take_over(output, error);
}

static bool check_saved_slices(const struct output *output, struct error *error)
{
    const struct volume_format *format = output->format;
    const struct name path = staging_path(&output->staging, format->product);
    if (!stored_check_length(path.text, 0, error))
        return false;
    for (size_t slice = 0; slice < output->stored.volume->nz; slice++) {
        if (!output_was_saved(output, slice))
            continue;
        if (output->spool ? !spool_check(output->spool, slice, error)
                          : !format->check_slice(&output->stored, path.text, slice, error))
            return false;
        if (!output->spool && !format->product->is_folder)
            break;
    }
    return true;
}

bool saving_begin(struct output *output, struct error *error)
{
    struct staging *staging = &output->staging;
    const struct comm *comm = staging->comm;
    if (!comm_agree(comm, comm->rank != 0 || settle_identity(output, error), error))
        return false;
    staging_refresh(staging);
    output->ledger.leads = comm->rank == 0;
    if (!staging->resumed)
        return true;
    list_memories(output);
    if (!ledger_read(&output->ledger, staging, error) ||
        !comm_agree(comm, comm->rank != 0 || !output->format || check_saved_slices(output, error),
                    error))
        return output_refuse_saved(staging->destination.target, error);
    staging->has_saved_slices = output->ledger.values;
    output->stored.reopens = staging->has_saved_slices && !output->spool;
    return true;
}

void saving_restore(struct output *output)
{
    if (!output->staging.has_saved_slices)
        return;
    const struct comm *comm = output->staging.comm;
    const size_t nz = output->stored.volume->nz;
    list_memories(output);
    for (size_t slice = 0; slice < nz; slice++) {
        output->slices_written += output->written[slice];
        if (output->spool && output_was_saved(output, slice) && slice % comm->ranks == comm->rank)
            spool_adopt(output->spool, slice);
    }
}

const char *output_other_version(const struct output *output)
{
    return *output->other_version.number ? output->other_version.number : NULL;
}

bool output_was_saved(const struct output *output, size_t slice)
{
    return output->ledger.values && output->ledger.values[LEDGER_PEAKS + slice] != 0;
}

struct name output_saved_folder(const struct output *output)
{
    return destination_path(&output->staging.destination, SAVED_SUFFIX);
}

bool output_take_stock(struct output *output, size_t *slices, struct error *error)
{
    *slices = output->slices_written;
    if (output->ledger.sums == 0)
        list_memories(output); /* to count them */
    if (!ledger_rewind(&output->ledger, LEDGER_STORES, error))
        return false;
    list_memories(output);
    return true;
}

bool output_save(struct output *output, struct error *error)
{
    output->staging.has_saved_slices = true;
    return ledger_write(&output->ledger, &output->staging, error);
}
