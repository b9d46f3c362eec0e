// The HTML report with a mouse and a keyboard, in one browser.

import "./overview.mjs";
import "./tables.mjs";
import "./names.mjs";
import "./flame.mjs";
import "./search.mjs";
import "./service.mjs";
