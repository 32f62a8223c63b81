#pragma once

#include "base/path_list.h"

/* Sorts matching names by the number that counts them, which must rise in even steps. A gap gets
 * the names that it lacks. */
bool file_order_settle(struct path_list *files, struct error *error);
