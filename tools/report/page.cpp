#include "tools/report/page.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <span>

#include "tools/analysis/headlines.hpp"
#include "tools/analysis/module_tree.hpp"
#include "tools/io/human_text.hpp"
#include "tools/model/caveats.hpp"
#include "tools/report/charts.hpp"
#include "tools/report/html.hpp"
#include "tools/report_assets.hpp"

namespace gputape::report {
namespace {

// These keep the page under 5 MB for any run, even if every byte of every name needs escaping.
constexpr size_t kMostRanksDrawn = 64;
constexpr size_t kMostRanksListed = 1024;
constexpr size_t kMostRows = 100;
constexpr size_t kMostFindings = 12;
constexpr size_t kFindingsInView = 2;
constexpr size_t kMostDetails = 5;
constexpr size_t kMostNotes = 20;
constexpr size_t kLongestCommand = 4096;

template <class Item>
std::span<const Item> first_of(const std::vector<Item>& items, size_t most) {
  return std::span(items).first(std::min(most, items.size()));
}

std::string section(std::string_view title, const std::string& content) {
  return content.empty() ? "" : fmt::format("<section><h2>{}</h2>{}</section>\n", title, content);
}

std::string cell(auto value, const std::string& text) {
  return fmt::format(R"(<td data-v="{}">{}</td>)", value, text);
}
std::string time_cell(Nanoseconds time) { return cell(time, duration_text(time)); }
std::string count_cell(uint64_t count) { return cell(count, number_text(count)); }
std::string share_cell(Nanoseconds part, Nanoseconds whole) {
  return cell(whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole),
              share_text(part, whole));
}

std::string table(std::initializer_list<std::string_view> headings, const std::string& rows) {
  if (rows.empty()) return {};
  std::string head;
  for (const std::string_view heading : headings)
    head += fmt::format("<th><button>{}</button></th>", heading);
  return fmt::format(
      R"(<div class="scroll"><table><thead><tr>{}</tr></thead><tbody>{}</tbody></table></div>)",
      head, rows);
}

class Page {
 public:
  Page(const Subject& subject, const Analysis& analysis)
      : subject_(subject),
        analysis_(analysis),
        profiles_(analysis.main_profiles()),
        convert_(escaped("gputape convert " + subject.paths_text, kLongestCommand)) {}

  [[nodiscard]] std::string html() const {
    const std::string title = escaped(subject_.paths_text);
    std::string html = fmt::format(
        R"(<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">)"
        R"(<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; )"
        R"(script-src 'unsafe-inline'"><title>gputape: {0}</title><style>{1}</style><h1>{0}</h1><p class="soft">{2}</p>{3})",
        title, kPageCss, escaped(subtitle()), tiles());
    html += section("Findings", findings()) + section("Step time", step_chart());
    if (analysis_.has_gpu_work()) {
      const auto drawn = first_of(profiles_, kMostRanksDrawn);
      const Profile& one =
          analysis_.straggler != nullptr ? *analysis_.straggler : *profiles_.front();
      const std::string whose = profiles_.size() == 1 ? "" : ", on " + escaped(one.name(), 60);
      html += section("Why the GPU was idle in each step" + whose, cause_chart(one));
      html += section("Where the GPU's time went", breakdown_chart(drawn));
      html += section("GPU use over time", usage_chart(drawn));
      html += section("GPU memory" + whose, memory_chart(one)) + section("By cause", causes());
    }
    html += section("Processes", processes()) + section("Slowest steps", slowest_steps());
    for (const Grouping by :
         {Grouping::Kernel, Grouping::Op, Grouping::Module, Grouping::Line, Grouping::Range})
      html += section(fmt::format("By {}", kGroupingNames[static_cast<size_t>(by)]), rows(by));
    return html + section("About this recording", notes()) +
           fmt::format("<script>{}</script></html>\n", kPageJs);
  }

 private:
  [[nodiscard]] std::string subtitle() const {
    const auto& devices = profiles_.front()->process.devices;
    return fmt::format(
        "{}{} · {} from {} UTC", counted(profiles_.size(), "process"),
        devices.empty() ? "" : fmt::format(" on {}", devices.begin()->second.name.view),
        duration_text(subject_.recording.duration()), utc_stamp(subject_.recording.base_time));
  }

  [[nodiscard]] Nanoseconds sum_of(const auto& figure) const {
    Nanoseconds sum = 0;
    for (const Profile* profile : profiles_) sum += figure(*profile);
    return sum;
  }

  [[nodiscard]] Nanoseconds sum_of_gpus(const auto& figure) const {
    return sum_of([&](const Profile& profile) {
      Nanoseconds sum = 0;
      for (const auto& [device, gpu] : profile.gpus.each) sum += figure(gpu);
      return sum;
    });
  }

  [[nodiscard]] std::string tiles() const {
    std::string tiles;
    const auto add = [&](const std::string& figure, const char* what) {
      tiles += fmt::format("<div><b>{}</b>{}</div>", escaped(figure), what);
    };
    if (const Nanoseconds span =
            sum_of([](const Profile& p) { return p.time.elapsed * std::ssize(p.gpus.each); });
        span != 0) {
      add(share_text(sum_of_gpus([](const GpuTime& gpu) { return gpu.compute.total; }), span),
          "GPU computing");
      add(share_text(sum_of_gpus([](const GpuTime& gpu) { return gpu.exposed_communication(); }),
                     span),
          "exposed communication");
      add(share_text(span - sum_of_gpus([](const GpuTime& gpu) { return gpu.busy.total; }), span),
          "GPU idle");
    }
    if (const StepTimes* steps = profiles_.front()->main_steps()) {
      add(duration_text(steps->pace.quantile(0.5)), "median step");
      add(number_text(profiles_.front()->step_count), "steps");
    }
    return R"(<div class="tiles">)" + tiles + "</div>";
  }

  static std::string badge_of(const Finding& finding) {
    if (finding.kind == "gpu_error") return "error";
    return finding.cost == 0 ? "memory" : duration_text(finding.cost);
  }

  [[nodiscard]] std::string findings() const {
    std::string html;
    const std::vector<Headline> headlines = headlines_of(analysis_);
    for (const auto& [finding, text] : first_of(headlines, kMostFindings)) {
      // The plots must stay within reach of the first screen.
      if (finding == headlines[std::min(kFindingsInView, headlines.size() - 1)].first &&
          headlines.size() > kFindingsInView)
        html += fmt::format("<details><summary>{} more</summary>",
                            std::min(headlines.size(), kMostFindings) - kFindingsInView);
      std::string details;
      for (const std::string& line : first_of(finding->details, kMostDetails))
        details += "<br>" + escaped(line);
      html += fmt::format(
          R"(<div class="finding"><b>{}</b><div><p>{}{}</p><p class="soft">{} {}</p><code>{} {} -o trace.json.gz</code></div></div>)",
          badge_of(*finding), escaped(finding->text, 800), details, escaped(text), finding->advice,
          convert_, options_for(finding->worst));
    }
    if (headlines.size() > kFindingsInView) html += "</details>";
    return html.empty() ? R"(<p class="soft">None.</p>)" : html;
  }

  [[nodiscard]] std::string command_around(int64_t step) const {
    return fmt::format("{} --steps {}:{} -o step-{}.json.gz", convert_,
                       std::max<int64_t>(0, step - 1), uint64_t{2} + step, step);
  }

  [[nodiscard]] std::vector<std::pair<Place, const Profile*>> slowest() const {
    std::vector<std::pair<Place, const Profile*>> steps;
    for (const Profile* profile : profiles_) {
      for (const auto& [label, times] : profile->steps) {
        for (const Place& place : times.pace.slowest) steps.emplace_back(place, profile);
      }
    }
    std::ranges::stable_sort(
        steps, {}, [](const auto& step) { return step.first.times.start - step.first.times.end; });
    std::set<int64_t> seen;
    std::erase_if(steps, [&](const auto& step) { return !seen.insert(step.first.step).second; });
    steps.resize(std::min<size_t>(10, steps.size()));
    return steps;
  }

  [[nodiscard]] std::string step_chart() const {
    const std::string chart = report::step_chart(profiles_);
    if (chart.empty()) return {};
    return fmt::format(
        R"({}<p class="soft">Click a point for the trace around it: <code id="command" data-start="{}">{}</code></p>)",
        chart, convert_, command_around(slowest().front().first.step));
  }

  [[nodiscard]] std::string slowest_steps() const {
    std::string rows;
    for (const auto& [place, profile] : slowest()) {
      rows += fmt::format("<tr>{}{}<td>{}</td><td><code>{}</code></td></tr>",
                          count_cell(place.step), time_cell(place.times.end - place.times.start),
                          escaped(profile->name(), 60), command_around(place.step));
    }
    return table({"step", "time", "slowest on", "its trace"}, rows);
  }

  [[nodiscard]] std::string processes() const {
    std::string rows;
    for (const Profile* profile : first_of(profiles_, kMostRanksListed)) {
      const GpuTime& gpu = profile->gpus.pooled;
      const Nanoseconds elapsed = profile->time.elapsed;
      const StepTimes* steps = profile->main_steps();
      rows += fmt::format(
          "<tr>{}{}{}{}{}{}{}{}{}<td>{} {}</td></tr>", time_cell(elapsed),
          share_cell(gpu.busy.total, elapsed), share_cell(gpu.communication.total, elapsed),
          share_cell(profile->gpus.overlap(), gpu.communication.total), time_cell(profile->waiting),
          time_cell(profile->waited_for), time_cell(profile->overhead.total),
          time_cell(steps != nullptr ? steps->pace.quantile(0.5) : 0),
          time_cell(steps != nullptr ? steps->pace.quantile(0.99) : 0),
          escaped(profile->name(), 60), escaped(profile->process.info.host.view, 60));
    }
    return table({"elapsed", "busy", "communication", "overlap", "waiting", "waited for", "CUPTI",
                  "median step", "p99", "process"},
                 rows);
  }

  [[nodiscard]] std::string causes() const {
    const Nanoseconds elapsed = sum_of([](const Profile& profile) { return profile.time.elapsed; });
    const std::vector<LedgerEntry> all = analysis_.idle_by_cause();
    std::string rows;
    for (const auto& [account, time] : first_of(all, kMostRows))
      rows += fmt::format("<tr>{}{}<td>{}</td></tr>", time_cell(time), share_cell(time, elapsed),
                          escaped(account.text()));
    return table({"idle", "share", "cause"}, rows);
  }

  // Its order is its structure, so it has no buttons to sort by.
  static std::string modules(const std::vector<Row>& all, Nanoseconds total) {
    const std::vector<ModuleNode> tree = module_tree(all);
    std::string rows;
    for (const auto& [node, text] : module_lines(tree, kMostRows)) {
      rows += fmt::format("<tr>{}{}{}{}<td>{}</td></tr>", time_cell(node->gpu),
                          share_cell(node->gpu, total), time_cell(node->gpu - node->backward),
                          time_cell(node->backward), escaped(text));
    }
    return R"(<div class="scroll"><table class="tree"><thead><tr><th>GPU time</th><th>share</th><th>forward</th>)"
           "<th>backward</th><th>module</th></tr></thead><tbody>" +
           rows + "</tbody></table></div>";
  }

  [[nodiscard]] std::string rows(Grouping by) const {
    const std::vector<Row> all = analysis_.rows_by(by);
    if (std::ranges::all_of(all, [](const Row& row) { return row.name == Rows::kNone; })) return {};
    const Nanoseconds total = sum_of([](const Profile& profile) { return profile.work_time; });
    if (by == Grouping::Module && total != 0) return modules(all, total);
    const bool is_by_host = by != Grouping::Kernel;
    std::string rows;
    DistinctNames distinct;
    for (const Row& row : first_of(all, kMostRows)) {
      rows += fmt::format(R"(<tr>{}{}{}{}<td title="{}">{}</td></tr>)", time_cell(row.gpu),
                          share_cell(row.gpu, total), count_cell(row.count),
                          time_cell(is_by_host ? row.cpu : row.longest), escaped(row.name),
                          escaped(distinct.of(row.name, row.shown_name(by))));
    }
    return table({"GPU time", "share", "count", is_by_host ? "host time" : "longest", "name"},
                 rows);
  }

  [[nodiscard]] std::string notes() const {
    std::vector<std::string> notes = analysis_.warnings();
    std::ranges::copy(subject_.recording.flaws, std::back_inserter(notes));
    if (!subject_.absent_ranks.empty()) notes.push_back(subject_.absent_ranks);
    const auto light = std::ranges::find_if(profiles_, [](const Profile* profile) {
      return profile->is_light() && profile->work_time != 0;
    });
    if (light != profiles_.end())
      notes.push_back(
          fmt::format("light: {}; the tables' host time is of the observed steps alone",
                      (*light)->light_text(profiles_.size() > 1 ? " on " + (*light)->name() : "")));
    if (const std::string text = analysis_.ranks_text(); !text.empty())
      notes.push_back("slow rank: " + text);
    if (profiles_.size() > kMostRanksDrawn)
      notes.push_back(
          fmt::format("the plots show the first {} processes; see --rank", kMostRanksDrawn));
    for (size_t index = 0; index < analysis_.profiles.size(); ++index) {
      const ProcessRecording& process = analysis_.profiles[index].process;
      if (const Ending ending = ending_of(process); !ending.is_whole)
        notes.push_back(process.label() + ": " + ending.text);
      for (const Caveat& caveat : caveats_of(process, analysis_.stats_of_processes[index])) {
        if (caveat.is_loss) notes.push_back(process.label() + ": " + caveat.text);
      }
    }
    for (std::string& line : clock_notes(subject_.clocks)) notes.push_back(std::move(line));
    std::string html;
    for (const std::string& note : first_of(notes, kMostNotes))
      html += "<p>" + escaped(note) + "</p>";
    return notes.size() > kMostNotes ? html + "<p>gputape info has the rest.</p>" : html;
  }

  const Subject& subject_;
  const Analysis& analysis_;
  const std::vector<const Profile*> profiles_;
  const std::string convert_;
};

}  // namespace

std::string page(const Subject& subject, const Analysis& analysis) {
  return Page(subject, analysis).html();
}

}  // namespace gputape::report
