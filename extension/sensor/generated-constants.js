// Generated from wasm/src/sensor/constants.rs, which documents each value. Do not edit.

export const PORT_NAME = "sensor";
export const MAX_CAPTURED_STRING = 1000;
export const MAX_CAPTURED_ANCESTORS = 1000;
export const UNIQUE_IN_ROOT = 255;
export const HANDLER_ATTRIBUTES = ["onclick","ondblclick","oncontextmenu","onmousedown","onmouseup","onpointerdown","onpointerup","jsaction","ng-click"];
export const MAX_PAGE_STATE_TEXTS = 6;
export const WATCHED_STATES = ["expanded","pressed","selected"];
export const SLIDER_INPUT_TYPE = "slide";
export const EDITING_NOTICE_INTERVAL_MS = 1000;
export const SCROLL_MOMENTUM_MS = 3000;
export const SILENT_CHANGE_DELAY_MS = 500;
export const MASK_HISTORY_MS = 4000;
export const MAX_KNOWN_FIELDS = 500;
export const MAX_SHORT_SECRET_LENGTH = 4;
export const MIN_DISTINCTIVE_LENGTH = 8;
export const MAX_CODE_BOX_LENGTH = 4;
export const MIN_KEYPAD_KEYS = 10;
export const BLOCK_MARK = "\ufdd0";
export const ROW_MARK = "\ufdd1";
export const CELL_MARK = "\ufdd2";
export const HEADER_CELL_MARK = "\ufdd3";
export const NODE_BOUNDARY_MARK = "\ufdd4";
export const FIELD_MARK = "\ufdd5";
export const REDACTED = "[REDACTED]";
