// Draws the outline of the hand that was found, and the square of palm that is read.

import { element } from "./requests.js";

const FINGERS = [[0, 1, 2, 3, 4], [5, 6, 7, 8], [9, 10, 11, 12], [13, 14, 15, 16], [17, 18, 19, 20]];
const PALM = [0, 1, 2, 5, 9, 13, 17];
const COLOUR = "#7dffdc";
const scratch = element("canvas");

function trace(pen, points) {
  pen.beginPath();
  for (const point of points) pen.lineTo(...point);
}

// The landmarks are a skeleton. A fat one, less a slightly thinner one, leaves the hand's edge.
function edge(points, linePx, { width, height }) {
  const pen = Object.assign(scratch, { width, height }).getContext("2d");
  const fingerPx = 0.27 * Math.hypot(points[9][0] - points[0][0], points[9][1] - points[0][1]);
  Object.assign(pen, { strokeStyle: COLOUR, lineCap: "round", lineJoin: "round" });
  for (const [operation, extraPx] of [["source-over", 2 * linePx], ["destination-out", 0]]) {
    pen.globalCompositeOperation = operation;
    pen.lineWidth = fingerPx + extraPx;
    for (const finger of FINGERS) {
      trace(pen, finger.map((index) => points[index]));
      pen.stroke();
    }
    // The heel of the hand has no landmark: it lies beside the wrist, below the little finger.
    const heel = [0, 1].map((axis) => 0.75 * points[0][axis] + 0.6 * points[17][axis] - 0.35 * points[9][axis]);
    trace(pen, [...PALM.map((index) => points[index]), heel]);
    pen.closePath();
    pen.lineWidth = 1.35 * fingerPx + extraPx;
    pen.stroke();
    pen.fill();
  }
  return scratch;
}

// Places come as shares of the picture's width and height. With `keep`, the picture is drawn too, and so stays.
export function drawOutline(canvas, picture, { landmarks, corners }, keep = false) {
  const { width, height } = picture;
  const pen = Object.assign(canvas, { width, height }).getContext("2d");
  const inPixels = (points) => points.map(([x, y]) => [x * width, y * height]);
  const linePx = width / 300;
  if (keep) pen.drawImage(picture, 0, 0);
  if (landmarks) pen.drawImage(edge(inPixels(landmarks), linePx, picture), 0, 0);
  if (!corners) return;
  trace(pen, inPixels(corners));
  pen.closePath();
  Object.assign(pen, { strokeStyle: "#fff", lineWidth: 0.8 * linePx, lineJoin: "round" });
  pen.setLineDash([3 * linePx, 2 * linePx]);
  pen.stroke();
}

export function clearOutline(canvas) {
  canvas.getContext("2d").clearRect(0, 0, canvas.width, canvas.height);
}
