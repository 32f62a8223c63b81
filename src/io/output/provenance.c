#include "io/output/provenance.h"

#include <stdlib.h>
#include <time.h>

static bool set_date(struct provenance *provenance, time_t seconds)
{
    struct tm parts;
    return gmtime_r(&seconds, &parts) && strftime(provenance->date, sizeof provenance->date,
                                                  "%FT%TZ", &parts) == sizeof provenance->date - 1;
}

struct provenance provenance_now(void)
{
    struct provenance provenance = {0};
    const char *fixed = getenv("SOURCE_DATE_EPOCH");
    if (!fixed || !*fixed || !set_date(&provenance, strtoll(fixed, NULL, 10)))
        set_date(&provenance, time(NULL));
    return provenance;
}
