// All that an application needs of librwc. See librwc(3).
#ifndef RWC_RWC_H
#define RWC_RWC_H

#include <rwc/channels.h>
#include <rwc/graph.h>
#include <rwc/op.h>
#include <rwc/rewrite.h>
#include <rwc/session.h>

#endif
