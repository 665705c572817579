// Generated from wasm/src/driver/queries.rs and answers.rs. Do not edit. To regenerate:
// TABTRACE_UPDATE=1 cargo test -p tabtrace-wasm --lib driver::query_declarations

export interface Queries {
  locate: { css?: string; text?: string };
  find_control: { kinds: string };
  find_element_at: { point: [number, number] | null };
  find_scroller: {};
  find_part: { css: string };
  find_hover_point: {};
  find_wheel_point: { is_sideways: boolean };
  find_way_through: {};
  get_frame_index: {};
  is_visible: {};
  inspect: { offset: [number, number] | null; scroll: "center" | "end" | "start" | null; after_next_frame: boolean };
  map_point_from_frame: { index: number; url: string; point: [number, number]; width: number };
  watch_frame: {};
  take_survey: { boxes: boolean; for_matching: boolean; for_lists: boolean; reach: [number, number] | null; words: Array<string> };
  capture_element: {};
  capture_elements: { nodes: Array<number> };
  take_spot: {};
  read_field: {};
  read_editor: {};
  read_view: {};
  get_markup: {};
  watch_masks: {};
  report_masks: { from: number };
  get_risk_context: {};
  get_checked_state: {};
  list_options: {};
  get_scroll_offset: {};
  get_geometry: {};
  inspect_file_input: {};
  ping: {};
  focus_field: { append: boolean };
  select_range: { start: number; end: number };
  page_list: { from_start: boolean };
  insert_into_field: { text: string };
  set_value: { value: string };
  select_options: { indices: Array<number> };
  set_scroll_offset: { x: number | null; y: number | null };
  remove_extension_frames: {};
  expose_element: { key: string };
}

export interface Answers {
  locate: { matches: Array<{ node: number; visible: boolean; text: string }> | null };
  find_control: number;
  find_element_at: { node: number | null; frame: { place: Array<number | string>; point: Array<number> } | null };
  find_scroller: { node: number; point: Array<number> | null; is_page: boolean };
  find_part: number;
  find_hover_point: { point: Array<number> | null };
  find_wheel_point: { point: Array<number> | null };
  find_way_through: { control: number | null; blank: Array<number> | null };
  get_frame_index: number;
  is_visible: boolean;
  inspect: { kind: string; hover_point: Array<number> | null; disabled: boolean; readonly: boolean; checked: boolean | null; href: string; animated: boolean; pointer: { was_seen: boolean; was_on_target: boolean; has_frames: boolean; tag_at_point: string }; point: Array<number> | null; cover: import("./capture.js").Capture | null; width: number };
  map_point_from_frame: { point: Array<number> | null; cover: import("./capture.js").Capture | null; width: number };
  watch_frame: { changed: boolean; animated: boolean; fades: boolean };
  take_survey: { capture: import("./capture.js").Capture; height: number; skipped: Array<number>; fades: boolean };
  capture_element: import("./capture.js").Capture;
  capture_elements: Array<import("./capture.js").Capture | null>;
  take_spot: { spot: object; field: object | null };
  read_field: { value: string; had_input: boolean; has_moved_on: boolean };
  read_editor: { text: string | null };
  read_view: object;
  get_markup: string;
  watch_masks: unknown;
  report_masks: object;
  get_risk_context: { dialog: string | null; submitter: import("./capture.js").Capture | null };
  get_checked_state: { checked: boolean | null; state: {} };
  list_options: { multiple: boolean; options: Array<{ value: string; text: string; disabled: boolean; selected: boolean }> };
  get_scroll_offset: { x: number; y: number; max_x: number; max_y: number };
  get_geometry: { area: [number, number, number, number]; scroll: Array<number>; viewport: Array<number>; page: Array<number> };
  inspect_file_input: { is_file_input: boolean; multiple: boolean };
  ping: unknown;
  focus_field: { value: string; focused: boolean; max_length: number | null };
  select_range: unknown;
  page_list: { moved: boolean };
  insert_into_field: unknown;
  set_value: unknown;
  select_options: unknown;
  set_scroll_offset: unknown;
  remove_extension_frames: boolean;
  expose_element: unknown;
}

export type AnswerEnvelope = Partial<{ answer: unknown; gone: boolean; failure: string | null; posted: number; page: [string, string] | null }>;
