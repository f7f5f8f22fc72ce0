// What every page needs.

import "./filters.js";
import "./forms.js";
import "./idle.js";
import "./widgets.js";
