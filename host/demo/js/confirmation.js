import { setText } from "./page.js";

const order = sessionStorage.getItem("order");
if (order) setText("#order", order);
else location.replace("/");
