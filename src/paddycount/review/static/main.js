import "./overlay.js";
import "./panel.js";
import "./pointer.js";
import "./controls.js";
import { keepInStep } from "./sync.js";

keepInStep();
