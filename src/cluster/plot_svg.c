/* A scatter plot as SVG. */
#include "postgres.h"

#include <math.h>

#include "mb/pg_wchar.h"
#include "miscadmin.h"

#include "cluster/plot.h"
#include "cluster/summary.h"

/* In pixels.  LETTER_WIDTH is a generous mean for a sans-serif font of FONT_SIZE. */
#define FRAME_WIDTH 640
#define FRAME_HEIGHT 480
#define FRAME_TOP 44
#define FRAME_BOTTOM (FRAME_TOP + FRAME_HEIGHT)
#define PAD 24
#define FONT_SIZE 12
#define LETTER_WIDTH 7
#define LINE_HEIGHT 20
#define CENTER_RADIUS 9

#define TITLE_CHARS 68
#define TICK_CHARS 24
#define SUMMARY_CHARS 72
#define MAX_LISTED (FRAME_HEIGHT / LINE_HEIGHT - 3) /* clusters beside the frame */
#define MAX_NUMBERED 100							/* past this, numbers would hide the rows */

#define INK "#222"
#define GRID_COLOR "#e8e8e8"
#define NOISE_COLOR "#999"

/* None is grey.  The first six are from Okabe and Ito's set for colour-blind readers. */
static const char *const colors[] = {"#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7",
									 "#56b4e9", "#7b3fb8", "#8c564b", "#9aab12", "#d7195f",
									 "#12b5b0", "#283593", "#f28e7f", "#2e6b1f", "#b39ddb",
									 "#b8860b", "#8e1b3e", "#6cc46a", "#e040d0", "#00606b"};

typedef struct Canvas
{
	StringInfoData body;
	const LshScatter *scatter;
	int left;  /* of the frame */
	int right; /* of all that is drawn so far */
} Canvas;

static const char *
color_of(const LshModel *model, int cluster)
{
	return colors[(model->clusters[cluster].number - 1) % lengthof(colors)];
}

static double
x_of(const Canvas *canvas, double place)
{
	return canvas->left + place * FRAME_WIDTH;
}

static double
y_of(double place)
{
	return FRAME_BOTTOM - place * FRAME_HEIGHT;
}

static int
text_width(const char *text, int limit)
{
	return LETTER_WIDTH * Min(pg_mbstrlen(text), limit);
}

static void
append_escaped(StringInfo out, const char *text, int limit)
{
	static const char special[] = "<>&\"'";
	static const char *const entities[] = {"&lt;", "&gt;", "&amp;", "&quot;", "&#39;"};

	for (const char *c = lsh_plot_label(text, limit); *c != '\0'; c++)
		if (strchr(special, *c) != NULL)
			appendStringInfoString(out, entities[strchr(special, *c) - special]);
		else
			appendStringInfoChar(out, *c);
}

/* Every piece of users' text passes through here.  "y" is the middle of the line. */
static void
draw_text(Canvas *canvas, double x, double y, const char *attributes, const char *text, int limit)
{
	appendStringInfo(&canvas->body, "<text x=\"%.1f\" y=\"%.1f\"%s>", x, y + FONT_SIZE / 3.0,
					 attributes);
	append_escaped(&canvas->body, text, limit);
	appendStringInfoString(&canvas->body, "</text>\n");
}

static void
draw_axes(Canvas *canvas)
{
	const LshAxis *across = &canvas->scatter->axes[0], *up = &canvas->scatter->axes[1];
	double used = 0;

	for (int i = 0; i < across->nticks; i++)
	{
		double x = x_of(canvas, across->ticks[i].place);
		double half = text_width(across->ticks[i].label, TICK_CHARS) / 2.0;

		appendStringInfo(&canvas->body, "<path d=\"M%.1f %dv%d\" stroke=\"" GRID_COLOR "\"/>\n", x,
						 FRAME_TOP, FRAME_HEIGHT);
		if (x - half < used)
			continue;
		draw_text(canvas, x, FRAME_BOTTOM + FONT_SIZE, " text-anchor=\"middle\"",
				  across->ticks[i].label, TICK_CHARS);
		used = x + half + LETTER_WIDTH;
	}
	for (int i = 0; i < up->nticks; i++)
	{
		double y = y_of(up->ticks[i].place);

		appendStringInfo(&canvas->body, "<path d=\"M%d %.1fh%d\" stroke=\"" GRID_COLOR "\"/>\n",
						 canvas->left, y, FRAME_WIDTH);
		draw_text(canvas, canvas->left - LETTER_WIDTH, y, " text-anchor=\"end\"",
				  up->ticks[i].label, TICK_CHARS);
	}
	appendStringInfo(&canvas->body,
					 "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" fill=\"none\" "
					 "stroke=\"" NOISE_COLOR "\"/>\n",
					 canvas->left, FRAME_TOP, FRAME_WIDTH, FRAME_HEIGHT);
	draw_text(canvas, x_of(canvas, 0.5), FRAME_BOTTOM + FONT_SIZE + PAD, " text-anchor=\"middle\"",
			  across->title, TITLE_CHARS);
	draw_text(canvas, -y_of(0.5), PAD - LETTER_WIDTH,
			  " text-anchor=\"middle\" transform=\"rotate(-90)\"", up->title, TITLE_CHARS);
}

static void
draw_cross(Canvas *canvas, double x, double y)
{
	appendStringInfo(&canvas->body,
					 "<path d=\"M%.1f %.1fl4 4m-4 0l4-4\" stroke=\"" NOISE_COLOR "\"/>\n", x - 2,
					 y - 2);
}

static void
draw_noise(Canvas *canvas)
{
	const LshScatter *scatter = canvas->scatter;

	appendStringInfoString(&canvas->body, "<g class=\"noise\">\n");
	for (const LshDot *dot = scatter->dots; dot < scatter->dots + scatter->count; dot++)
		if (dot->noise)
			draw_cross(canvas, x_of(canvas, dot->place[0]), y_of(dot->place[1]));
	appendStringInfoString(&canvas->body, "</g>\n");
}

/* Clusters are numbered from the largest, so this order leaves the rare ones on top. */
static void
draw_clusters(Canvas *canvas)
{
	const LshScatter *scatter = canvas->scatter;

	for (int c = 0; c < scatter->model->k; c++)
	{
		CHECK_FOR_INTERRUPTS();
		appendStringInfo(&canvas->body, "<g class=\"cluster\" fill=\"%s\" fill-opacity=\".6\">\n",
						 color_of(scatter->model, c));
		for (const LshDot *dot = scatter->dots; dot < scatter->dots + scatter->count; dot++)
			if (dot->cluster == c && !dot->noise)
				appendStringInfo(&canvas->body, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"2.2\"/>\n",
								 x_of(canvas, dot->place[0]), y_of(dot->place[1]));
		appendStringInfoString(&canvas->body, "</g>\n");
	}
}

static void
draw_plus(Canvas *canvas, double x, double y)
{
	appendStringInfo(&canvas->body,
					 "<path d=\"M%.1f %.1fh8m-4-4v8\" stroke=\"" INK "\" stroke-width=\"1.6\"/>\n",
					 x - 4, y);
}

/* The number stands beside the centre, so that it does not hide a tight cluster. */
static void
draw_centers(Canvas *canvas)
{
	const LshModel *model = canvas->scatter->model;

	appendStringInfoString(&canvas->body, "<g class=\"centers\" font-weight=\"bold\">\n");
	for (int c = 0; c < model->k; c++)
	{
		double x = x_of(canvas, canvas->scatter->centers[c].place[0]);
		double y = y_of(canvas->scatter->centers[c].place[1]);
		char *number = psprintf("%d", model->clusters[c].number);

		draw_plus(canvas, x, y);
		if (model->k > MAX_NUMBERED)
			continue;
		draw_text(canvas, x + LETTER_WIDTH, y - CENTER_RADIUS,
				  " stroke=\"#fff\" stroke-width=\"3\" stroke-linejoin=\"round\"", number,
				  TICK_CHARS);
		draw_text(canvas, x + LETTER_WIDTH, y - CENTER_RADIUS, "", number, TICK_CHARS);
	}
	appendStringInfoString(&canvas->body, "</g>\n");
}

static void
draw_legend(Canvas *canvas)
{
	const LshModel *model = canvas->scatter->model;
	int listed = Min(model->k, MAX_LISTED);
	int mark = canvas->left + FRAME_WIDTH + PAD;
	int name = mark + FONT_SIZE;
	int share = name + text_width("noise 0.001%", TICK_CHARS);
	int y = FRAME_TOP + LINE_HEIGHT / 2;

	for (int c = 0; c < listed; c++, y += LINE_HEIGHT)
	{
		char *summary = lsh_summary(model, c);

		appendStringInfo(&canvas->body, "<circle cx=\"%d\" cy=\"%d\" r=\"5\" fill=\"%s\"/>\n", mark,
						 y, color_of(model, c));
		draw_text(canvas, name, y, " font-weight=\"bold\"",
				  psprintf("%d", model->clusters[c].number), TICK_CHARS);
		draw_text(canvas, share, y, " text-anchor=\"end\"",
				  lsh_plot_share(model, model->clusters[c].size), TICK_CHARS);
		draw_text(canvas, share + FONT_SIZE, y, "", summary, SUMMARY_CHARS);
		canvas->right = Max(canvas->right, share + FONT_SIZE + text_width(summary, SUMMARY_CHARS));
	}
	if (listed < model->k)
	{
		draw_text(canvas, name, y, "", psprintf("%d more", model->k - listed), TICK_CHARS);
		y += LINE_HEIGHT;
	}
	draw_cross(canvas, mark, y);
	draw_text(canvas, name, y, "", "noise", TICK_CHARS);
	draw_text(canvas, share, y, " text-anchor=\"end\"", lsh_plot_share(model, model->noise_rows),
			  TICK_CHARS);
	draw_plus(canvas, mark, y + LINE_HEIGHT);
	draw_text(canvas, name, y + LINE_HEIGHT, "", "centre", TICK_CHARS);
}

char *
lsh_plot_svg(const LshScatter *scatter, const char *title)
{
	Canvas canvas = {.scatter = scatter};
	int height = FRAME_BOTTOM + FONT_SIZE + 2 * PAD;

	for (int i = 0; i < scatter->axes[1].nticks; i++)
		canvas.left = Max(canvas.left, text_width(scatter->axes[1].ticks[i].label, TICK_CHARS));
	canvas.left += PAD + 2 * LETTER_WIDTH;

	initStringInfo(&canvas.body);
	draw_text(&canvas, canvas.left, PAD, " font-size=\"15\" font-weight=\"bold\"", title,
			  PG_INT32_MAX);
	draw_axes(&canvas);
	draw_noise(&canvas);
	draw_clusters(&canvas);
	draw_centers(&canvas);
	draw_legend(&canvas);
	return psprintf("<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
					"viewBox=\"0 0 %d %d\" font-family=\"sans-serif\" font-size=\"%d\" "
					"fill=\"" INK "\">\n"
					"<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n%s</svg>",
					canvas.right + PAD, height, canvas.right + PAD, height, FONT_SIZE,
					canvas.body.data);
}
