/* Where a volume came from. Every format stores it, so that it stays with the values. */
#pragma once

#include "io/output/identity.h"

struct provenance {
    char date[sizeof "2000-01-01T00:00:00Z"]; /* ISO 8601, in UTC */
    struct digest identity;                   /* empty unless the job can be resumed */
};

/* With no identity yet. The date is now, or $SOURCE_DATE_EPOCH for runs that must repeat to the
 * byte. */
struct provenance provenance_now(void);
