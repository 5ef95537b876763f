import "./overlay.js";
import "./panel.js";
import "./plot_panel.js";
import "./learning.js";
import "./controls.js";
import "./search.js";
import { keepInStep } from "./sync.js";

keepInStep();
